import numpy as np
import pytest

from l2atlas.errors import ConfigError
from l2atlas.experiments.patterns import probe
from tests.experiment_runs import figure_names, planted_gpu, run
from tests.planted_serial_map import PlantedSerialMap


@pytest.fixture
def planted(monkeypatch):
    return PlantedSerialMap(monkeypatch, probe)


def test_weighting_slices_equally_removes_the_choice_of_lines(planted, tmp_path):
    result = run("patterns", planted_gpu(), tmp_path, plain_lines=16)
    found = result.findings
    assert found.value("patterns_r") > 0.9999
    assert found.value("patterns_r_one_address") < found.value("patterns_r_unweighted") < 0.99
    null = found.quantity("patterns_null_r")
    assert -0.6 < null.low < 0 < null.high < 0.6
    assert len([pair for pair in found.exports["pairs"] if pair["weighting"] == "slices"]) == 28
    assert figure_names(result) == ["profiles", "pairs"]


def test_one_pattern_that_disagrees_sets_the_headline(planted, tmp_path):
    shuffle = np.random.default_rng(0).permutation(len(planted.die.sms))
    planted.distort = lambda cycles, kernel: cycles[shuffle] if "volatile" in kernel else cycles
    found = run("patterns", planted_gpu(), tmp_path).findings
    assert found.value("patterns_r") < 0.6
    assert "ld_volatile" in found.tables["worst_pairs"][0].values()


def test_bad_turns_are_left_out(planted, tmp_path):
    spoilt = np.arange(len(planted.die.sms)) == 3

    def distort(cycles, kernel):
        planted.status = 2 * spoilt * (kernel == "time_hops")
        return cycles + 500 * planted.status[:, None]

    planted.distort = distort
    assert run("patterns", planted_gpu(), tmp_path).findings.value("patterns_r") > 0.9999


def test_the_patterns_are_what_their_names_say(planted, tmp_path):
    run("patterns", planted_gpu(), tmp_path, stride_bytes=384)
    calls = dict(zip([pattern.name for pattern in probe.PATTERNS], planted.calls[2:], strict=False))
    for name, (_, lines, targets, _) in calls.items():
        assert targets == ([*lines[1:], lines[0]] if name.endswith("chain") else lines)
    assert set(np.diff(calls["strided_chain"][1])) == {384}
    assert calls["random_chain"][1] != sorted(calls["random_chain"][1])
    assert calls["ascending"][3].tolist() == planted.die.sms.tolist()
    assert calls["descending"][3].tolist() == planted.die.sms.tolist()[::-1]
    assert calls["ld_cv"][1] != calls["ld_nc"][1]


def test_a_stride_between_lines_is_refused(planted, tmp_path):
    with pytest.raises(ConfigError, match=r"patterns\.stride_bytes"):
        run("patterns", planted_gpu(), tmp_path, stride_bytes=200)


def test_a_long_chain_is_timed_in_stretches_that_are_never_compared(planted, tmp_path):
    gpu = planted_gpu()
    found = run("patterns", gpu, tmp_path, laps=250).findings
    stretches = [lines for kernel, lines, *_ in planted.calls if kernel == "time_hops"]
    assert max(map(len, stretches)) * 250 * 200e-6 * gpu.device.sms <= 100  # Milliseconds.
    assert len(stretches) > 4
    assert found.value("patterns_r") > 0.9999
