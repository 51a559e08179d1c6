import numpy as np
import pytest

from l2atlas.experiments.line_tag.analysis import spreads
from tests.experiment_runs import figure_names, planted_gpu, run, said
from tests.planted_cache import PlantedCache

STRIDES = np.array([32, 64, 128, 256, 512])


@pytest.mark.parametrize("partitions", [1, 2])
@pytest.mark.parametrize("line", [64, 128, 256])
def test_the_planted_line_size_is_found(line, partitions, monkeypatch, tmp_path):
    gpu = PlantedCache(partitions=partitions, line_bytes=line).install(monkeypatch)
    found = run("line_tag", gpu, tmp_path).findings.quantity("line_bytes")
    assert (found.value, found.low, found.high) == (line, line, line)


def test_a_line_at_either_end_of_the_strides_is_only_a_bound(monkeypatch, tmp_path):
    result = run("line_tag", PlantedCache(line_bytes=1024).install(monkeypatch), tmp_path)
    assert result.findings.quantity("line_bytes").high is None
    assert "512 B or larger" in said(result)
    result = run("line_tag", PlantedCache(line_bytes=32).install(monkeypatch), tmp_path)
    assert result.findings.quantity("line_bytes").low is None
    assert figure_names(result) == ["strides"]


def test_knees_that_fit_no_line_size_have_a_large_spread():
    assert spreads(STRIDES, np.array([10.0, 30, 15, 20, 90])).min() > 0.5


def test_curves_without_a_knee_give_none(monkeypatch, tmp_path):
    PlantedCache(2**40).install(monkeypatch)
    result = run("line_tag", planted_gpu(), tmp_path)
    assert result.findings.value("line_bytes") is None
    assert "no knee" in said(result)
    assert figure_names(result) == ["strides"]
