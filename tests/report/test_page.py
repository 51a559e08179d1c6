"""The pages of a user with mixed results, in a browser."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from l2atlas.errors import DamagedFileError
from l2atlas.experiments import NAMES
from l2atlas.experiments.findings import (
    MEASURED_HERE,
    SHIPPED,
    Findings,
    in_reading_order,
)
from l2atlas.experiments.map.figures import draw
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.experiments.topology.gpcs import gpcs_by_device
from l2atlas.report.figures import write_overview
from l2atlas.report.page import write_report
from l2atlas.report.tables import write_csv
from tests.browsing import HREFS, assert_fits_a_phone, assert_prints_whole, opened, unfold
from tests.judged_dies import l40, mapped, with_comparisons
from tests.planted import partitioned_die

pytestmark = pytest.mark.xdist_group("page")

MARKUP = "</script><b>&"
ADDITIVE, PARTITIONED, FAILED, BUSY, OURS = (f"card-{number:08x}" for number in (1, 2, 3, 4, 0))
REASONS = {"warning": f"slice 3 is slow {MARKUP}", "unknown": "no reference"}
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
    write_overview("map", of(results, "map"), folder / "figures/map", [OURS])
    write_survey(folder, {PARTITIONED: "warning", ADDITIVE: "ok", OURS: "ok"})
    write_report(folder, results, NAMES, [MARKUP])
    return folder


def write_survey(folder, statuses):
    """With one die that was due and busy."""
    busy = {"device": BUSY, "origin": MEASURED_HERE, "status": "busy"}
    write_csv(folder / "tables/coverage.csv", [busy | {"missing": "map", "note": "it was in use"}])
    fleet = [
        {"device": die, "run": "default", "status": status, "reason": REASONS.get(status)}
        for die, status in statuses.items()
    ]
    write_csv(folder / "tables/fleet.csv", fleet, ["device", "run", "status", "reason"])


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
    assert "4 dies (physical GPUs) measured here, and 1 shipped" in page.inner_text("#whose")
    assert page.inner_text("#readout").startswith(f"{ADDITIVE} ({MEASURED_HERE})")
    assert page.locator("#findings .note a").first.inner_text() == "2 L40 dies measured here"


def test_the_three_answers_fit_the_first_screen_of_a_laptop(page):
    claims, normal, kernel = page.locator("#answers dd").all_inner_texts()
    assert "on every die measured here" in claims
    assert f"1 of your 4 dies needs a look, starting with {PARTITIONED} (slice 3" in normal
    assert "l2atlas run locality makespan" in kernel
    box = page.locator("#answers").bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"]


@pytest.mark.parametrize(
    ("statuses", "answer"),
    [
        ({ADDITIVE: "ok"}, f"Yes: {ADDITIVE} shows no fault."),
        ({ADDITIVE: "unknown"}, "We cannot tell (no reference)."),
        ({ADDITIVE: "warning"}, "No, take a look at"),
        ({}, "We cannot tell (there is no map to judge)."),
    ],
)
def test_only_a_status_of_ok_makes_a_gpu_normal(results, tmp_path, statuses, answer):
    write_survey(tmp_path, statuses)
    write_csv(tmp_path / "tables/coverage.csv", [], ["device"])
    write_report(tmp_path, of(results, "topology", ADDITIVE), [])
    assert answer in (tmp_path / "report.html").read_text()


def test_every_die_has_a_status_or_says_why_not_and_the_worst_is_first(page):
    rows = [" ".join(row.split()) for row in page.locator(".dies tbody tr").all_inner_texts()]
    assert [row.split()[0] for row in rows] == [PARTITIONED, ADDITIVE, FAILED, BUSY, OURS]
    assert rows[0].endswith(f"warning Slice 3 is slow {MARKUP}.")
    assert rows[2].endswith("None: its map could not be analysed.")
    assert rows[3].endswith("Not measured: map. It was in use.")


def test_a_failed_analysis_is_named_and_its_words_stay_text(page):
    assert page.locator("#warnings li").all_inner_texts()[:2] == [
        f"Left out: map of {FAILED} (measured here). Analysis failed: no {MARKUP}.",
        f"Left out: {MARKUP}",
    ]
    assert FAILED not in page.inner_text("#die")


def test_mixed_verdicts_name_their_dies(page):
    unfold(page)
    users, shipped = page.locator("#claim-additive .outcome").all_inner_texts()
    assert users.startswith("differs on 1 of 3 dies R²")
    assert (users.endswith("a replication"), shipped.endswith("shipped")) == (True, True)
    assert page.locator("#claim-additive details p").all_inner_texts() == [
        f"Differs: {PARTITIONED}, {OURS}.",
        f"Holds: {ADDITIVE}.",
        f"Not tested: {FAILED}.",
    ]
    assert page.inner_text("#claim-capacity .badge") == "not tested"


def test_every_link_within_the_report_leads_somewhere(page, folder):
    for link in page.locator("a[href^='#'], a[href^='report/']").evaluate_all(HREFS):
        file, _, anchor = link.partition("#")
        assert f'id="{anchor}"' in (folder / (file or "report.html")).read_text() or not anchor


def test_an_experiments_page_has_its_figures_and_every_die(browser, folder):
    assert "Not measured." in (folder / "report/capacity.html").read_text()
    with opened(browser, folder / "report/map.html", alone=False) as page:
        assert f"no {MARKUP}" in page.inner_text("header .absent")
        assert page.locator("figure a img").count() == 3
        assert page.locator("details.die").count() == 3
        assert "Latency of a load, mean" in page.inner_text("#quantities")
        unfold(page)
        assert_fits_a_phone(page)
        assert_prints_whole(page)


def test_a_click_pins_a_cell_and_a_second_lets_go(page, results):
    here, there = {"x": 5, "y": 5}, {"x": 200, "y": 200}
    page.click("#heat-map", position=here)
    page.hover("#heat-map", position=there)
    assert read_out(page, results)["cell"] == (0, 0)
    page.click("#heat-map", position=here)
    page.hover("#heat-map", position=there)
    assert read_out(page, results)["cell"] != (0, 0)


def test_an_sm_and_a_slice_can_be_asked_for_on_any_die(page, results):
    page.fill("#sm", "7")
    page.fill("#slice", "5")
    assert re.search("SM 7 .* slice 5 ", page.inner_text("#readout"))
    assert read_out(page, results)["die"] == ADDITIVE
    page.select_option("#die", index=1)  # Its SMs have even numbers.
    assert page.inner_text("#readout").endswith("has no such SM.")
    page.fill("#sm", "46")
    assert read_out(page, results)["die"] == PARTITIONED


def test_the_map_that_is_shown_downloads_as_csv(page, results):
    page.select_option("#die", index=1)
    with page.expect_download() as download:
        page.click("#csv")
    assert download.value.suggested_filename == f"{PARTITIONED}-load.csv"
    cells = pd.read_csv(download.value.path()).pivot(index="sm", columns="slice", values="cycles")
    model = of(results, "map", PARTITIONED)[0].findings.model
    assert list(cells.index) == model["sms"]
    np.testing.assert_allclose(cells, model["cycles"]["load"], atol=0.051)


def test_the_map_is_read_with_the_keyboard_alone(page, results):
    page.focus("#die")
    for key in ("ArrowDown", "Tab", "ArrowDown", *["Tab"] * 4, "Home", "PageUp"):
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


def test_it_fits_a_phone_and_prints_at_ten_points_with_nothing_cut(page):
    unfold(page)
    assert_fits_a_phone(page)
    assert_prints_whole(page)


def test_maps_that_do_not_fit_are_counted_and_can_be_asked_for(
    folder, results, monkeypatch, tmp_path
):
    monkeypatch.setattr("l2atlas.report.explorer.MAX_CELLS", 1)
    for part in ("models", "figures", "tables"):
        (tmp_path / part).symlink_to(folder / part)
    write_report(tmp_path, results, ["map"], [], [OURS, "card-typo"])
    html = (tmp_path / "report.html").read_text()
    assert re.findall(r"<option value=.*?>(\S+)", html) == [OURS]
    assert "no room for 2 more maps" in html
    assert "<code>card-typo</code>, and there is no such die" in html
    assert "leaves out <code>patterns</code>" in html


def test_a_page_with_no_observations_says_so(tmp_path):
    for name in ("coverage", "fleet"):
        write_csv(tmp_path / f"tables/{name}.csv", [], ["device", "status"])
    write_report(tmp_path, [], NAMES)
    assert "There are no observations yet" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("content", [b"", b"\xff\x00", b"a,b\n1,2\n", b"device,status\ncard"])
def test_a_damaged_table_is_named(tmp_path, content):
    write_survey(tmp_path, {})
    (tmp_path / "tables/fleet.csv").write_bytes(content)
    with pytest.raises(DamagedFileError, match=r"fleet\.csv"):
        write_report(tmp_path, [], [])
