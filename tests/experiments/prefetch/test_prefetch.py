import pytest

from tests.experiment_runs import figure_names, run, said
from tests.planted_cache import PlantedCache


def test_the_bytes_that_each_modifier_fetches_are_found(monkeypatch, tmp_path):
    cache = PlantedCache(fetched={"none": 32, "64B": 64, "128B": 128, "256B": 512})
    result = run("prefetch", cache.install(monkeypatch), tmp_path)
    table = result.findings.tables["modifiers"]
    assert {row["modifier"]: row["bytes_after_miss_at_352"] for row in table} == cache.fetched
    assert result.findings.value("cold_miss_bytes") == 32
    assert result.findings.value("prefetch_knee_shift") < 0.01
    assert figure_names(result) == ["modifiers"]


@pytest.mark.parametrize(("crowding", "shift"), [(1.25, 0.2), (0.8, 0.25)])
def test_a_knee_that_moves_either_way_is_reported(crowding, shift, monkeypatch, tmp_path):
    gpu = PlantedCache(crowding={"chase_128B": crowding}).install(monkeypatch)
    found = run("prefetch", gpu, tmp_path).findings.quantity("prefetch_knee_shift")
    assert found.value == pytest.approx(shift, abs=0.02)
    assert 0 < found.low <= found.value <= found.high


def test_a_cache_that_was_not_cold_gives_no_size(monkeypatch, tmp_path):
    result = run("prefetch", PlantedCache(flushes=False).install(monkeypatch), tmp_path)
    assert result.findings.value("cold_miss_bytes") is None
    assert "undetermined" in said(result)


def test_an_older_gpu_is_not_supported(monkeypatch, tmp_path):
    gpu = PlantedCache().install(monkeypatch, compute_capability=(7, 5))
    assert "compute capability 8.0" in run("prefetch", gpu, tmp_path).unsupported
