"""A figure from a shared GPU says so in every table that holds it."""

import json
from dataclasses import replace

import pytest

from l2atlas.experiments.findings import MEASURED_HERE, Result
from l2atlas.pipeline.jobs.compare import compare
from l2atlas.readers.files import read_map
from l2atlas.readers.options import ReadOptions
from l2atlas.report.overview import quantity_grid
from tests.planted import partitioned_die
from tests.report.small_results import die, written
from tests.stored_maps import save_map


def test_every_table_tells_a_disturbed_run_from_an_idle_one(tmp_path):
    beside = replace(die("s1-a", MEASURED_HERE, "beside"), disturbed="It was shared.")
    atlas = written(tmp_path, beside, die("s1-a", MEASURED_HERE, "idle"))
    for frame in (
        atlas.summary,
        *(atlas.table("map", name) for name in ("quantities", "fits", "lines")),
    ):
        assert frame.columns[-1] == "disturbed"
        assert list(frame["disturbed"].eq(True)) == list(frame["run"] == "beside")

    tables = tmp_path / "tables"
    assert json.loads((tables / "map/s1-a/beside/lines.json").read_text())["disturbed"]
    for name in ("summary.md", "headlines.md", "headlines.tex", "map/quantities.tex"):
        text = (tables / name).read_text()
        assert (text.count("measured here, disturbed"), text.count("measured here")) == (1, 2)
    assert r"\atlasSlicesDie}{s1-a/beside (disturbed)}" in (tables / "macros.tex").read_text()
    with pytest.warns(UserWarning, match="It was shared"):
        atlas.latency("s1-a", run="beside")


def test_a_figure_that_spans_a_disturbed_run_is_marked(tmp_path, monkeypatch):
    idle = die("s1-a", MEASURED_HERE)
    monkeypatch.setattr("l2atlas.experiments.map.fleet.combine", lambda *_: idle.findings)
    for disturbed, heading in ((None, "across dies"), ("Busy.", "across dies (some disturbed)")):
        replace(idle, disturbed=disturbed).save(tmp_path / "die.json")
        compare("map", {}, [tmp_path / "die.json"], tmp_path / "all.json")
        assert quantity_grid([Result.load(tmp_path / "all.json")])[0][2:] == [heading]


@pytest.mark.parametrize("busy", [False, True])
def test_the_commands_warn_of_a_disturbed_observation(tmp_path, capsys, busy):
    read_map(save_map(tmp_path, partitioned_die(8, 4), 1, lines=16, busy=busy), ReadOptions())
    assert ("another process" in capsys.readouterr().err) == busy
