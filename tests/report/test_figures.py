"""Every die is drawn, and the overview says whom it leaves out."""

import json
import re
from dataclasses import replace
from pathlib import Path

import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from PIL import Image

from l2atlas import paths
from l2atlas.experiments.bandwidth import figures as bandwidth
from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Findings, Quantity, Result
from l2atlas.experiments.line_tag import figures as line_tag
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.report.figures import write_figures
from l2atlas.report.small_font import prefer_small_font
from tests.planted import partitioned_die
from tests.stored_maps import save_map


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
    assert [own.name for own in FigureJob(results, None, wanted).dies()] == shown


def test_a_figure_that_takes_an_earlier_layout_is_the_same_as_one_drawn_alone(tmp_path):
    first, second = die("s1-a"), die("s1-b", cycles=400)
    write_figures("line_tag", [first, second], tmp_path / "both", ["s1-a"])
    write_figures("line_tag", [second], tmp_path / "alone")
    other, after, alone = (
        np.array(Image.open(tmp_path / folder / "default/strides.png").convert("L"), float)
        for folder in ("both/s1-a", "both/s1-b", "alone/s1-b")
    )
    assert np.abs(after - alone).mean() < 0.1 * np.abs(after - other).mean()
    assert list(json.loads((tmp_path / "both/s1-b/default/captions.json").read_text())) == [
        "strides"
    ]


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


def test_a_figure_embeds_the_small_font_and_looks_as_with_the_whole_one():
    def pixels(**font):
        figure = Figure(figsize=(4, 0.5))
        figure.text(0, 0.5, "AVerage fit: R² ≥ 0.9 ± 1 µs, \u22123 Δ → 5 \u00d7 é", **font)
        return FigureCanvasAgg(figure).print_to_buffer()[0]

    prefer_small_font()
    small = str(fontManager.findfont("DejaVu Sans:size=9.5"))
    whole = f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf"
    assert len(FT2Font(small).get_charmap()) < len(FT2Font(whole).get_charmap()) / 4
    with matplotlib.style.context(paths.FIGURE_STYLE):
        assert pixels(font=Path(small)) == pixels(font=Path(whole))


def test_a_fleet_draws_its_first_dies_and_those_that_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr("l2atlas.report.figures.MAX_RUNS_DRAWN", 1)
    write_figures("line_tag", DIES, tmp_path, ["s2-f"])
    assert {path.parts[-3] for path in tmp_path.glob("*/*/strides.png")} == {"s1-a", "s2-f"}


def test_the_config_chooses_the_dies_of_the_overview(project):
    for number in (1, 2):
        save_map(project.folder / "results/raw", partitioned_die(8, 4, number), number, lines=64)
    # With every experiment included and a topology due, `map` must still measure only the map.
    planned = project.snakemake("map", "-n", config=["experiments=all"], gpu={}).stdout
    assert "probe_map" in planned
    assert "topology" not in planned

    project.snakemake("all", config=["overview_dies=00000002"])
    html = (project.folder / "results/report.html").read_text()
    assert re.findall(r"<option value=.*?>(\S+)", html) == [
        "synthetic-00000002",
        "synthetic-00000001",
    ]
    figures = project.folder / "results/figures/map"
    overview, alone = figures / "heat_map.png", figures / "synthetic-00000001/default/heat_map.png"
    assert Image.open(overview).size == Image.open(alone).size
