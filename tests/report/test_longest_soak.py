"""A die's long soak speaks for it, beside the short one of its default run."""

from dataclasses import replace

from l2atlas.experiments.findings import Findings, Quantity, Result
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.experiments.stability.figures import draw
from l2atlas.report.claims import claim_rows
from l2atlas.report.overview import headline_grid
from l2atlas.report.verdicts.judging import judge_claims


def soak(device, run, seconds, r=0.9999):
    quantities = [Quantity("soak_seconds", "s", seconds), Quantity("stability_r", "r", r)]
    sensors = dict.fromkeys(("sm_percent", "milliwatts", "celsius", "sm_mhz"), (1, 2))
    sensors |= {"phase": ["during"] * 2, "wall_ms": [0, 1e3 * seconds], "soak_ms": [0, 1]}
    profiles = dict.fromkeys(("Before", "During", "During, rescaled", "After"), (1, 2))
    model = {"soak_seconds": seconds, "sensors": sensors, "profiles": profiles}
    findings = Findings(quantities, model=model)
    return Result("stability", device, run, "shipped", findings, {"model": "S1"})


def verdicts(*results):
    rows = claim_rows(judge_claims(results))
    return [(r["device"], r["run"], r["verdict"]) for r in rows if r["claim"] == "stability"]


def test_the_headline_is_of_the_longest_soaks():
    short = [soak("s1-a", "default", 60, 0.9995), soak("s1-b", "default", 61)]
    assert headline_grid(short)[1][1] == "60 to 61 s / 0.99950 to 0.99990"
    results = [*short, soak("s1-b", "soak", 3600, 0.9998)]
    header, row = headline_grid(results)
    assert (header[1], row[1]) == ("S1, shipped (1 die)", "3600 s / 0.99980")


def test_a_short_soak_gives_way_but_a_second_hour_does_not():
    assert verdicts(
        soak("s1-a", "default", 60),
        soak("s1-a", "soak", 3601),
        soak("s1-b", "first", 3601, r=0.5),
        soak("s1-b", "second", 7200),
        soak("s1-c", "default", 60),
    ) == [
        ("s1-a", "soak", "holds"),
        ("s1-b", "first", "differs"),
        ("s1-b", "second", "holds"),
        ("s1-c", "default", "not tested"),
    ]


def test_the_figures_keep_the_long_soak_of_the_last_of_many_dies():
    results = [*(soak(f"s1-{n}", "default", 60) for n in range(8)), soak("s1-7", "soak", 3600)]
    results = [replace(result, origin="measured here") for result in results]
    maps, sensors = (plot.figure.axes for plot in draw(FigureJob(results, None)))
    titles = [panel.get_title() for panel in maps if "s1-7" in panel.get_title()]
    assert titles == ["s1-7/soak (measured here)\n3600 s of load"]
    assert "s1-7/soak (measured here), 3600 s" in sensors[0].get_legend_handles_labels()[1]
