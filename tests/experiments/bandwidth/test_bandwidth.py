"""From the probe to the figures, on a synthetic GPU whose ports are planted."""

from dataclasses import replace

import numpy as np
import pytest

from l2atlas.config import load_config
from l2atlas.errors import AtlasError, BusyError, MeasurementError
from l2atlas.experiments.bandwidth.peak import peak_rates
from l2atlas.gpu.devices import visible_devices
from l2atlas.gpu.exclusive import exclusive_gpu
from tests.experiment_runs import figure_names, run, said
from tests.fake_gpu.kernels import traffic as planted

GHZ = 1.5
SETTINGS = {"timing_sms": 4, "clusters": 16, "window_us": 20000}


@pytest.fixture
def measured(fake_gpu, monkeypatch, tmp_path):
    def measure(ports=None, before_launch=None, allow_busy=False, settings=None, **gpu):
        monkeypatch.setattr(planted, "PORTS", replace(planted.PORTS, **ports or {}))
        machine = fake_gpu(**gpu)
        if before_launch:
            machine.before_launch = lambda kernel: before_launch(machine, kernel)
        with exclusive_gpu(visible_devices()[0], allow_busy=allow_busy) as opened:
            return run("bandwidth", opened, tmp_path, **SETTINGS | (settings or {}))

    return measure


def limit_of(result, path):
    return next(row["limit"] for row in result.findings.tables["paths"] if row["path"] == path)


def assert_planted_ports(result):
    ports = planted.PORTS
    expected = {
        "sm": ports.sm,
        "slice": ports.slice,
        "between_partitions_one_way": ports.link,
        "between_partitions": 2 * ports.link,
        "dram": ports.dram,
    }
    for name, per_cycle in expected.items():
        assert result.findings.value(f"bandwidth_{name}") == pytest.approx(GHZ * per_cycle, 0.01)
        assert result.findings.value(f"bandwidth_{name}_per_cycle") == pytest.approx(
            per_cycle, 0.01
        )


def test_each_planted_port_is_recovered_and_named_as_the_limit(measured):
    result = measured(slices=16, ports={"slice": 28, "gpc": 140})
    value = result.findings.value
    assert_planted_ports(result)
    assert value("bandwidth_tpc") == pytest.approx(GHZ * 120, 0.01)
    assert value("bandwidth_gpc") == pytest.approx(GHZ * 140, 0.01)
    assert value("bandwidth_l2_near") == pytest.approx(GHZ * 280, 0.01)
    assert value("bandwidth_l2_shared") > value("bandwidth_l2")
    assert (value("slice_port_bytes"), value("l2_clock_implied")) == (32, pytest.approx(1312, 0.01))
    assert limit_of(result, "One SM").startswith("a port of 64 B")
    assert limit_of(result, "One TPC") == "the ports of 2 SMs"
    assert limit_of(result, "One GPC").startswith("5 ports")
    assert limit_of(result, "Whole L2") == "2 GPCs"
    assert figure_names(result) == ["paths", "latency_under_load"]

    pairs = result.findings.exports["sm_to_sm"]
    sms, targets, cycles = (np.array([row[key] for row in pairs]) for key in pairs[0])
    assert np.array_equal(cycles, planted.remote_cycles(sms, targets))
    assert value("sm_to_sm_latency") == np.median(cycles[sms != targets])


def test_the_idle_map_holds_until_queueing_passes_its_spread(measured):
    result = measured(settings={"offered_percent": list(range(30, 81, 5))})
    assert limit_of(result, "Whole L2") == "8 slices"
    curve = result.findings.exports["latency_under_load"]
    loads = [row for row in curve if (row["traffic"], row["op"]) == ("l2", "load")]
    for row in loads:
        assert row["share_of_peak"] == pytest.approx(row["offered_percent"] / 100, abs=0.01)
    spread = loads[0]["idle_map_spread_cycles"]
    assert result.findings.value("idle_map_limit_load_under_l2") == pytest.approx(
        spread / (spread + planted.PORTS.queueing), abs=0.01
    )
    idle_atomics = next(row for row in curve if row["op"] == "atomic")
    assert idle_atomics["far_cycles"] - idle_atomics["near_cycles"] == pytest.approx(200, abs=10)
    assert result.findings.value("idle_map_limit_atomic_under_l2") is None
    assert "predicts load latency until L2 hits reach" in said(result)


def test_a_path_that_its_test_does_not_fill_gets_no_rate(measured):
    result = measured(ports={"slice": 400, "gpc": 1000, "link": 1000, "queueing": 0})
    for name in ("bandwidth_slice", "bandwidth_between_partitions", "idle_map_limit_load_under_l2"):
        assert result.findings.value(name) is None
    assert "still grew" in said(result)
    assert "as fast as near ones" in said(result)
    assert limit_of(result, "Whole L2") == "the ports of 12 SMs"


def test_a_rate_that_no_l1_could_carry_is_refused(measured):
    with pytest.raises(AtlasError, match=r"analysis failed: .* cannot have made all of its loads"):
        measured(ports={"sm": 3000, "gpc": 3000, "slice": 3000})


def preempting(chance):
    def before_launch(machine, kernel):
        machine.settings.preempt = chance * (kernel in ("traffic", "sm_to_sm"))

    return before_launch


def test_interrupted_launches_are_repeated_and_change_nothing(measured):
    result = measured(before_launch=preempting(0.2))
    assert_planted_ports(result)
    assert 0.1 < result.findings.value("bandwidth_launches_repeated") < 0.3
    assert 180 < result.findings.value("sm_to_sm_latency_min") < 200
    assert result.findings.value("sm_to_sm_latency_max") < 200


def test_nothing_is_saved_if_every_attempt_is_interrupted(measured, tmp_path):
    with pytest.raises(MeasurementError, match="interrupted in each of 20 attempts"):
        measured(before_launch=preempting(1))
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_neighbour_that_comes_and_goes_is_refused_or_marked(measured):
    def visit(machine, kernel):
        if kernel in ("traffic", "sm_to_sm"):
            machine.settings.other_processes = int(kernel == "traffic")

    with pytest.raises(BusyError):
        measured(before_launch=visit)
    assert measured(before_launch=visit, allow_busy=True).disturbed


def test_without_clusters_or_partitions_the_rest_is_measured(measured):
    result = measured(lacks="clusters", partitions=1)
    value = result.findings.value
    assert value("bandwidth_sm_per_cycle") == pytest.approx(planted.PORTS.sm, 0.01)
    assert value("bandwidth_slice_per_cycle") == pytest.approx(planted.PORTS.slice, 0.01)
    for name in ("bandwidth_gpc", "bandwidth_between_partitions", "sm_to_sm_latency"):
        assert value(name) is None
    for reason in ("A GPC's rate is not given", "exactly two partitions", "ran no cluster"):
        assert reason in said(result)
    assert figure_names(result)


def test_a_gpu_that_refuses_the_cluster_is_still_measured(measured):
    assert "ran no cluster" in said(measured(sm_ids=range(6)))


@pytest.mark.parametrize(
    ("gpu", "reason"),
    [({"broken": "cooperative"}, "no cooperative launch"), ({"l2_bytes": 1 << 16}, "too small")],
)
def test_a_gpu_that_cannot_run_it_says_why(measured, gpu, reason):
    assert reason in measured(**gpu).unsupported


def test_the_peak_rates_need_no_map(fake_gpu, monkeypatch):
    monkeypatch.setattr(planted, "PORTS", replace(planted.PORTS, gpc=70))
    fake_gpu()
    with exclusive_gpu(visible_devices()[0], allow_busy=False) as gpu:
        rates = peak_rates(gpu, load_config().timing)
    assert rates == pytest.approx({"l2": GHZ * 2 * 70, "dram": GHZ * planted.PORTS.dram}, 0.01)
