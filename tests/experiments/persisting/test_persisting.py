import pytest

from tests.experiment_runs import figure_names, run, said
from tests.planted_cache import CROSSING, MISS, NEAR, SET_ASIDE, PlantedCache


def test_a_window_that_protects_homes_is_recognised(monkeypatch, tmp_path):
    result = run("persisting", PlantedCache().install(monkeypatch), tmp_path)
    found, kept = result.findings, NEAR + CROSSING / 2
    expected = {
        "persisting_warm_latency": NEAR,
        "persisting_latency": kept,
        "persisting_late_latency": kept + MISS / 2,
        "persisting_default_latency": kept + MISS,
        "persisting_saving": MISS / (kept + MISS),
    }
    assert {name: found.value(name) for name in expected} == pytest.approx(expected, rel=0.03)
    capacity = found.quantity("persisting_capacity_bytes")
    assert capacity.low <= SET_ASIDE < capacity.high < 1.5 * SET_ASIDE
    assert "not its copy" in said(result)
    assert figure_names(result) == ["sweeps", "homes"]


def test_a_window_without_effect_saves_nothing(monkeypatch, tmp_path):
    result = run("persisting", PlantedCache(protects=False).install(monkeypatch), tmp_path)
    assert abs(result.findings.value("persisting_saving")) < 0.02
    assert result.findings.value("persisting_capacity_bytes") is None
    assert "not its copy" not in said(result)


def test_with_one_partition_the_hot_set_stays_as_fast_as_warm(monkeypatch, tmp_path):
    result = run("persisting", PlantedCache(partitions=1).install(monkeypatch), tmp_path)
    assert result.findings.value("persisting_latency") == pytest.approx(NEAR, rel=0.01)
    assert "home" not in said(result)


@pytest.mark.parametrize(
    ("device", "reason"), [({"mig": True}, "MIG"), ({"attributes": {}}, "no persisting L2")]
)
def test_a_gpu_without_a_set_aside_is_not_supported(device, reason, monkeypatch, tmp_path):
    gpu = PlantedCache().install(monkeypatch, **device)
    assert reason in run("persisting", gpu, tmp_path).unsupported
