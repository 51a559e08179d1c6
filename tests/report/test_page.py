"""The page of a user with mixed results, in a browser."""

import re
from dataclasses import replace

import pytest

from l2atlas.experiments import NAMES
from l2atlas.experiments.findings import (
    ALL,
    MEASURED_HERE,
    SHIPPED,
    Findings,
    Result,
    in_reading_order,
)
from l2atlas.experiments.map import fleet_table
from l2atlas.experiments.map.figures import draw
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.experiments.topology.gpcs import gpcs_by_device
from l2atlas.report.figures import write_figures
from l2atlas.report.html import sources
from l2atlas.report.html.sources import PageSources
from l2atlas.report.page import render_page
from l2atlas.report.tables import write_csv
from tests.browsing import HREFS, assert_fits_a_phone, assert_prints_whole, opened, unfold
from tests.judged_dies import l40, mapped, with_comparisons
from tests.planted import partitioned_die

pytestmark = pytest.mark.xdist_group("page")

MARKUP = "</script><b>&"
ADDITIVE, PARTITIONED, FAILED, OURS = (f"card-{number:08x}" for number in (1, 2, 3, 0))
READOUT = r"(\S+) \((.*?)\): (\w+) from SM (\d+) \((.*)\) to slice (\d+) .*: ([\d.]+) cycles"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Three L40s measured here, of which one is as published and one failed; and a shipped die."""
    raw = tmp_path_factory.mktemp("raw")
    ours = mapped(raw, partitioned_die(16, 8, seed=1), 0, f"NVIDIA S1 {MARKUP}", "9.0")
    additive = mapped(raw, l40(1, sms=24, slices=8), 1)
    partitioned = mapped(raw, partitioned_die(24, 12, sm_ids=range(0, 48, 2)), 2)
    failed = replace(
        additive[0], device=FAILED, findings=Findings(), unsupported=f"no {MARKUP}", failed=True
    )
    for row in partitioned[-1].findings.exports["sms"]:
        row["gpc"] = row["sm"] // 4 % 4
    dies = [*(replace(run, origin=SHIPPED) for run in ours), *additive, *partitioned, failed]
    return in_reading_order(with_comparisons(dies, raw))


def of(results, experiment, device=None):
    return [r for r in results if r.experiment == experiment and device in (None, r.device)]


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for run in results:
        run.save(folder / "models" / run.device / run.run / f"{run.experiment}.json")
    write_figures("map", of(results, "map"), folder / "figures/map", [], of(results, "topology"))
    coverage = [
        {"device": run.device, "run": run.run, "origin": run.origin, "status": "measured"}
        for run in of(results, "map")
        if run.device != ALL
    ]
    write_csv(folder / "tables/coverage.csv", coverage, [*coverage[0], "missing", "note"])
    figures = dict.fromkeys(fleet_table.COLUMNS, 1.5) | {"previous_run": "long" * 16}
    write_csv(folder / "tables/fleet.csv", [figures | {"device": OURS, "run": "x" * 64}] * 5)
    (folder / "report.html").write_text(render_page(PageSources(folder, results, NAMES, [MARKUP])))
    return folder


@pytest.fixture
def page(browser, folder):
    with opened(browser, folder / "report.html") as page:
        yield page


def read_out(page, results):
    """The marked cell, after checking its latency against the saved map of the die it names."""
    die, _, op, sm, place, slice_, cycles = re.fullmatch(
        READOUT, page.inner_text("#readout")
    ).groups()
    model = of(results, "map", die)[0].findings.model
    expected = model["cycles"][op][model["sms"].index(int(sm))][int(slice_)]
    assert float(cycles) == pytest.approx(expected, abs=0.051)
    row, column = (int(page.get_attribute("#mark", axis)) for axis in "yx")
    return {"die": die, "op": op, "place": place, "cell": (row, column), "cycles": float(cycles)}


def test_the_users_gpu_comes_first(page):
    assert "Measured here: 3 dies (L40)" in page.inner_text("#whose")
    assert page.inner_text("#readout").startswith(f"{ADDITIVE} ({MEASURED_HERE})")
    assert page.locator("#findings .whose").first.inner_text().endswith(MEASURED_HERE)
    assert page.locator("#map h4").all_inner_texts() == [
        "L40, measured here (3 dies)",
        f"S1 {MARKUP}, shipped (1 die)",
    ]


def test_a_failed_analysis_is_named_and_its_words_stay_text(page):
    assert page.locator("header .warning").all_inner_texts() == [
        f"Left out: map of {FAILED} (measured here): analysis failed: no {MARKUP}.",
        f"Left out: {MARKUP}.",
    ]
    assert f"On {FAILED}: Analysis failed" in page.inner_text("#map .summaries")
    assert FAILED not in page.inner_text("#die")


def test_mixed_verdicts_name_their_dies(page):
    users, shipped = page.locator("#claim-additive .outcome").all_inner_texts()
    assert users.startswith("differs on 1 of 3 dies. A replication.")
    assert users.splitlines()[-3:] == [
        f"Holds on {ADDITIVE}. The fit meets the bar.",
        f"Differs on {PARTITIONED}.",
        f"Not tested on {FAILED}. Analysis failed: no {MARKUP}.",
    ]
    assert "replication" not in shipped
    assert page.locator("#claim-nonuniform .verdict").first.inner_text() == "holds"
    assert page.inner_text("#claim-capacity .verdict") == "not tested"


def test_an_experiment_with_no_observations_says_so(page):
    for name in set(NAMES) - {"map", "topology", "die_identity"}:
        assert page.inner_text(f"#{name} .absent").startswith("Not measured.")
    assert page.locator("#map .absent").count() == 0
    for link in page.locator("a[href^='#']").evaluate_all(HREFS):
        assert page.locator(link).count() == 1


def test_the_map_is_read_with_the_keyboard_alone(page, results):
    page.focus("#die")
    for key in ("ArrowDown", "Tab", "ArrowDown", "Tab", "Home", "PageUp"):
        page.keyboard.press(key)
    scrolled, start = page.evaluate("scrollY"), read_out(page, results)
    assert (start["die"], start["op"], start["cell"]) == (PARTITIONED, "atomic", (0, 0))
    steps = [("ArrowUp", (0, 0)), ("ArrowRight", (0, 1)), ("ArrowDown", (1, 1))]
    steps += [("Shift+ArrowDown", (11, 1)), ("End", (11, 11)), ("ArrowLeft", (11, 10))]
    for key, cell in steps:
        page.keyboard.press(key)
        assert read_out(page, results)["cell"] == cell
    assert page.evaluate("scrollY") == scrolled
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") != "heat-map"


def test_the_map_has_the_order_and_the_axes_of_the_figure(page, results):
    gpcs = gpcs_by_device(of(results, "topology"))
    panel = next(draw(FigureJob(of(results, "map", PARTITIONED), None, [], gpcs))).figure.axes[0]
    drawn, labels = panel.images[0].get_array(), panel.get_yticklabels(minor=True)
    page.select_option("#die", index=1)
    assert page.locator("#gpcs span").all_inner_texts() == [text.get_text() for text in labels]
    assert len(labels) == 4
    box = page.locator("#heat-map").bounding_box()
    for row, column in [(0, 0), (5, 7), (13, 2), (23, 11)]:
        at = {"x": box["width"] * (column + 0.5) / 12, "y": box["height"] * (row + 0.5) / 24}
        page.hover("#heat-map", position=at)
        shown = read_out(page, results)
        assert shown["cell"] == (row, column)
        assert shown["cycles"] == pytest.approx(drawn[row, column], abs=0.051)
        for axis, name in zip(("#sm-partitions", "#gpcs"), shown["place"].split(", "), strict=True):
            band = page.locator(f"{axis} span", has_text=name).bounding_box()
            assert band["y"] < page.locator("#heat-map").bounding_box()["y"] + at["y"]
            assert (
                page.locator("#heat-map").bounding_box()["y"] + at["y"] < band["y"] + band["height"]
            )


def test_after_back_the_map_is_the_one_that_the_menus_name(page, results, tmp_path):
    (tmp_path / "elsewhere.html").write_text("Elsewhere")
    page.select_option("#die", index=2)
    page.select_option("#operation", "atomic")
    picture = "document.querySelector('canvas').toDataURL()"
    before = page.evaluate(picture)
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()
    page.wait_for_function(f"document.getElementById('readout').value.startsWith('{OURS}')")
    assert (page.input_value("#die"), read_out(page, results)["op"]) == ("2", "atomic")
    assert page.evaluate(picture) == before


def test_a_die_unfolds_with_the_keyboard(page):
    die = page.locator("#map details", has_text=PARTITIONED).first
    assert die.locator("img:visible").count() == 0
    die.locator("summary").press("Enter")
    assert die.locator("img:visible").count() == 3


def test_it_fits_a_phone(page):
    unfold(page)
    assert_fits_a_phone(page)


def test_it_prints_at_ten_points_with_nothing_cut(page):
    unfold(page)
    assert_prints_whole(page)


def test_the_users_dies_keep_their_room_and_each_experiment_has_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_DIES_SHOWN", 2)
    runs = [("map", "a", SHIPPED), ("map", "b", SHIPPED), ("map", "z", MEASURED_HERE)]
    runs.append(("bandwidth", "c", SHIPPED))
    found = (Result(name, die, "default", origin, Findings()) for name, die, origin in runs)
    page = PageSources(tmp_path, in_reading_order(found), ["map", "bandwidth"])
    assert [run.name for run in page.shown("map")] == ["z", "a"]
    assert (page.not_shown("map"), page.not_shown("bandwidth")) == (["b"], [])


def test_dies_that_do_not_fit_are_named_and_can_be_asked_for(folder, results, monkeypatch):
    monkeypatch.setattr(sources, "MAX_DIES_SHOWN", 1)
    html = render_page(PageSources(folder, results, ["map"], [], [OURS, "card-typo"]))
    assert re.findall(r"<option value=.*?>(\S+)", html) == [OURS]
    others = f"{ADDITIVE} and {PARTITIONED}"
    assert f"no room here for {others};" in html
    assert f"no room for {others}." in html
    assert "<code>card-typo</code>, and there is no such die" in html
    assert "leaves out <code>capacity</code>" in html


def test_a_page_with_no_observations_says_so(browser, tmp_path):
    for name in ("coverage", "fleet"):
        write_csv(tmp_path / f"tables/{name}.csv", [], ["device", "status"])
    (tmp_path / "report.html").write_text(render_page(PageSources(tmp_path, [], NAMES)))
    with opened(browser, tmp_path / "report.html") as page:
        assert "There are no observations yet" in page.inner_text("#whose")
        assert_fits_a_phone(page)
