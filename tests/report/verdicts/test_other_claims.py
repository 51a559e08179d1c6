"""Each claim with a probe of its own can hold and can differ, whichever preset measures it."""

from dataclasses import replace

import numpy as np
import pytest

from l2atlas.config import load_config
from l2atlas.experiments.patterns import probe as patterns_probe
from l2atlas.experiments.sm_identity.spec import SAME_PAGES
from tests.experiment_runs import planted_gpu, run
from tests.judged_dies import groups_of, shipped, verdict_of
from tests.planted_cache import PlantedCache
from tests.planted_serial_map import PlantedSerialMap

IGNORES_MODIFIERS = dict.fromkeys(("none", "64B", "128B", "256B"), 64)


class OneLevel(PlantedCache):
    def _timed(self, latency, offsets, sm):
        return super()._timed(np.full(latency.shape, 300), offsets, sm)


def at_both_presets(claim, gpu, folder):
    presets = ({}, getattr(load_config(), claim).model_dump())
    return [
        verdict_of(claim, run(claim, gpu, folder / str(index), **settings))
        for index, settings in enumerate(presets)
    ]


@pytest.mark.parametrize(
    ("claim", "cache", "verdict"),
    [
        ("capacity", PlantedCache(), "holds"),
        ("capacity", OneLevel(), "differs"),
        ("line_tag", PlantedCache(), "holds"),
        ("line_tag", PlantedCache(line_bytes=64), "differs"),
        ("prefetch", PlantedCache(), "holds"),
        ("prefetch", PlantedCache(fetched=IGNORES_MODIFIERS), "differs"),
        ("prefetch", PlantedCache(flushes=False), "not tested"),
        ("persisting", PlantedCache(), "holds"),
        ("persisting", PlantedCache(protects=False), "differs"),
    ],
)
def test_the_controls(claim, cache, verdict, monkeypatch, tmp_path):
    quick, default = at_both_presets(claim, cache.install(monkeypatch), tmp_path)
    assert default == verdict
    assert quick in (verdict, "not tested")


def test_patterns_hold_whatever_lines_are_drawn_and_differ_if_one_disagrees(monkeypatch, tmp_path):
    planted = PlantedSerialMap(monkeypatch, patterns_probe)
    few = run("patterns", planted_gpu(), tmp_path / "few", plain_lines=4)
    assert few.findings.value("patterns_r_unweighted") < 0.95
    assert verdict_of("patterns", few) == "holds"
    assert at_both_presets("patterns", planted_gpu(), tmp_path / "alike") == ["holds"] * 2

    planted.distort = lambda cycles, kernel: cycles[::-1] if "volatile" in kernel else cycles
    assert at_both_presets("patterns", planted_gpu(), tmp_path / "odd") == ["differs"] * 2


def with_sms_reversed(columns, rows):
    return columns | {"sm": np.where(rows, columns["sm"].max() - columns["sm"], columns["sm"])}


def test_sm_identity(tmp_path):
    def few_sms(columns):
        return {name: values[columns["sm"] < 24] for name, values in columns.items()}

    def mislabelled(columns):
        columns = few_sms(columns)
        return with_sms_reversed(columns, columns["part"] == SAME_PAGES)

    assert verdict_of("sm_identity", shipped(tmp_path, "sm_identity", edit=few_sms)) == "holds"
    wrong = shipped(tmp_path, "sm_identity", edit=mislabelled)
    assert verdict_of("sm_identity", wrong) == "differs"

    for name, value in (("sm_training_loads", 3072), ("sm_identity_clock_spread", 0.01)):
        changed = [
            replace(q, value=value) if q.name == name else q for q in wrong.findings.quantities
        ]
        unfair = replace(wrong, findings=replace(wrong.findings, quantities=changed))
        assert verdict_of("sm_identity", unfair) == "not tested"


@pytest.mark.parametrize(("changed", "verdict"), [(False, "holds"), (True, "differs")])
def test_stability(changed, verdict, tmp_path):
    def for_an_hour(columns):
        columns = with_sms_reversed(columns, changed & (columns["phase"] == "after"))
        return columns | {"soak_ms": 60 * columns["soak_ms"]}

    soak = shipped(tmp_path, "stability", edit=for_an_hour)
    assert verdict_of("stability", soak) == "not tested"
    assert verdict_of("stability", soak, replace(soak, device="second")) == verdict


def test_makespan(tmp_path):
    def slowed(columns):
        factor = np.where(columns["variant"] == "weighted", 2, 1)
        return columns | {"measured": factor * columns["measured"]}

    (group,) = groups_of("makespan", [shipped(tmp_path, "makespan")])
    assert group.verdict == "holds"
    assert group.runs[0].remarks == ["A plain queue, which needs no map, saves more."]
    assert verdict_of("makespan", shipped(tmp_path, "makespan", edit=slowed)) == "differs"
