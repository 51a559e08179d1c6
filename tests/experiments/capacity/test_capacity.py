import numpy as np
import pytest

from l2atlas.experiments.capacity.analysis import name_levels
from l2atlas.models.curves.plateaus import Plateau, find_plateaus
from l2atlas.sizes import MIB
from tests.experiment_runs import analysed, figure_names, measure, run, said
from tests.planted_cache import CROSSING, L1, L1_BYTES, MISS, NEAR, PlantedCache


@pytest.mark.parametrize("l2_mib", [40, 50, 126])
def test_a_partitioned_cache_shows_four_levels(l2_mib, monkeypatch, tmp_path):
    result = run("capacity", PlantedCache(l2_mib * MIB).install(monkeypatch), tmp_path)
    found = result.findings
    expected = {
        "capacity_plateaus": 4,
        "l1_latency": L1,
        "l2_near_latency": NEAR,
        "l2_far_latency": NEAR + (CROSSING + MISS) / 2,
        "l2_far_hit_latency": NEAR + CROSSING,
        "dram_latency": NEAR + MISS + CROSSING / 2,
    }
    assert {name: found.value(name) for name in expected} == pytest.approx(expected, rel=0.01)
    assert found.value("l1_capacity_bytes") == pytest.approx(L1_BYTES, rel=0.05)
    assert found.value("near_capacity_bytes") == pytest.approx(l2_mib * MIB / 2, abs=MIB)
    near = found.quantity("near_capacity_bytes")
    assert near.low <= near.value < near.high <= near.value + 2 * MIB
    assert found.value("capacity_sampling_error") < 0.03
    assert "They are copied" in said(result)
    assert "is a mean of two latencies" in said(result)


def test_every_l2_knee_is_refined_to_the_resolution(monkeypatch, tmp_path):
    found = run("capacity", PlantedCache(90 * MIB).install(monkeypatch), tmp_path).findings
    sizes = np.array(found.model["curve"]["bytes"])
    for name in ("near_capacity_bytes", "far_capacity_bytes"):
        assert sizes[sizes > found.value(name)].min() - found.value(name) <= MIB


def test_the_exported_curve_has_the_same_knees(monkeypatch, tmp_path):
    found = run("capacity", PlantedCache().install(monkeypatch), tmp_path).findings
    points = np.array([[row["bytes"], row["cycles"]] for row in found.exports["curve"]])
    knees = [plateau.up_to_bytes for plateau in find_plateaus(*points.T)[:-1]]
    assert knees == [row["up_to_bytes"] for row in found.tables["plateaus"][:-1]]


def test_one_partition_has_no_far_level_and_no_copies(monkeypatch, tmp_path):
    result = run("capacity", PlantedCache(6 * MIB, partitions=1).install(monkeypatch), tmp_path)
    assert result.findings.value("capacity_plateaus") == 3
    assert result.findings.value("l2_far_latency") is None
    assert result.findings.value("near_capacity_bytes") == pytest.approx(6 * MIB, rel=0.05)
    assert "partition" not in said(result)
    assert figure_names(result) == ["curve"]


def test_further_processes_add_reps(monkeypatch, tmp_path):
    gpu = PlantedCache().install(monkeypatch)
    paths = [measure("capacity", gpu, tmp_path, repeat)[0] for repeat in range(3)]
    one, three = (
        analysed("capacity", *used).findings.quantity("dram_latency") for used in (paths[:1], paths)
    )
    assert three.high - three.low < one.high - one.low


def test_a_missing_plateau_does_not_rename_the_others():
    l2, dram = Plateau(280, MIB, 24 * MIB, 25 * MIB), Plateau(680, *[125 * MIB] * 2, None)
    assert name_levels([l2, dram], 50 * MIB) == {"near L2": l2, "DRAM": dram}


def test_on_a_gpu_the_sampled_curve_is_the_serial_one(gpu, tmp_path):
    found = run("capacity", gpu, tmp_path).findings
    assert found.value("l1_latency") < found.value("l2_near_latency") < found.value("dram_latency")
    assert found.value("capacity_sampling_error") < 0.03
