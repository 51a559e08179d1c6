"""A die is drawn on request, and the overview says whom it leaves out."""

from dataclasses import replace

import pytest
from matplotlib.figure import Figure

from l2atlas.experiments.bandwidth import figures as bandwidth
from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Findings, Quantity, Result
from l2atlas.experiments.line_tag import figures as line_tag
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.report.captions import captions_in
from l2atlas.report.figures import write_die_figures, write_overview


def die(device, origin=MEASURED_HERE, run="default", cycles=300):
    curve = {"bytes": [2**20, 2**21], **dict.fromkeys(("cycles", "low", "high"), (200, cycles))}
    gpu = {"model": device.split("-")[0], "die": device.split("-")[1]}
    return Result("line_tag", device, run, origin, Findings(model={"curves": {"128": curve}}), gpu)


DIES = [die("s1-a"), die("s1-a", run="later"), die("s1-b"), die("s2-c")]
DIES += [die("s1-d", SHIPPED), die("s1-e", SHIPPED), die("s2-f", SHIPPED)]


@pytest.mark.parametrize(
    ("results", "wanted", "shown"),
    [
        (DIES, [], ["s1-a", "s2-c", "s1-b", "s1-d"]),
        (DIES[4:], [], ["s1-d", "s2-f"]),
        (DIES, ["s1-e", "s1-a/later", "b", "s1-b"], ["s1-e", "s1-a/later", "s1-b"]),
        (DIES[4:], ["s1-a"], ["s1-d", "s2-f"]),  # A die that lacks this experiment.
    ],
)
def test_the_dies_of_the_overview(results, wanted, shown):
    assert [die.name for die in FigureJob(results, None, wanted).dies()] == shown


def test_a_blank_panel_says_why_within_itself_whatever_scales_it_shares():
    point = {"traffic": "l2", "op": "load", "share_of_peak": 0.5, "far_cycles": None}
    curves = [point | {"near_cycles": cycles} for cycles in (280, 500)]
    no_dram = replace(die("s1-a"), findings=Findings(model={"ramps": {}, "curves": curves}))
    line = [Quantity("line_bytes", "bytes", 128)]
    fitted = replace(die("s1-a"), findings=replace(die("s1-a").findings, quantities=line))
    for drawing, dies in ((bandwidth, [no_dram]), (line_tag, [fitted, die("s1-b")])):
        *_, plot = drawing.draw(FigureJob(dies, None))
        plot.figure.draw_without_rendering()
        blank = plot.figure.axes[-1]
        (words,) = blank.texts
        assert all(blank.bbox.contains(*corner) for corner in words.get_window_extent().corners())


def test_the_overview_draws_no_die_alone_and_counts_those_that_it_shows(tmp_path, monkeypatch):
    notes = []
    monkeypatch.setattr(Figure, "suptitle", lambda _, text, **style: notes.append(text))
    write_overview("line_tag", DIES, tmp_path, ["s2-f"])
    assert {path.name for path in tmp_path.iterdir()} == {
        "strides.png",
        "strides.pdf",
        "captions.json",
    }
    assert notes == ["1 of 6 dies"]


def test_a_die_is_drawn_on_request_unless_it_has_no_findings(tmp_path):
    write_die_figures("line_tag", die("s1-a"), tmp_path / "a")
    write_die_figures("line_tag", replace(die("s1-b"), unsupported="too old"), tmp_path / "b")
    assert list(captions_in(tmp_path / "a")) == ["strides"]
    assert (tmp_path / "a/strides.png").is_file()
    assert captions_in(tmp_path / "b") == {}
    assert (tmp_path / "b/strides.png").is_file()
