"""The sense of a sentence follows the data, as its figures do."""

from dataclasses import replace

import pytest

from l2atlas.experiments.findings import MEASURED_HERE, Findings, Quantity, Result
from l2atlas.report.overview import headline_grid
from l2atlas.report.tables import summary_rows
from l2atlas.report.takeaways.advice import advise
from l2atlas.report.takeaways.key_findings import key_findings
from l2atlas.report.takeaways.markdown import findings_markdown
from l2atlas.report.verdicts.judging import judge_claims
from l2atlas.report.wording import span, time_change
from tests.judged_dies import groups_of, shipped


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    return shipped(tmp_path_factory.mktemp("makespan"), "makespan")


def users(result, device="mine", **values):
    quantities = [
        Quantity(q.name, q.unit, values[q.name]) if q.name in values else q
        for q in result.findings.quantities
    ]
    return replace(result, device=device, origin=MEASURED_HERE, findings=Findings(quantities))


def headlines(takeaways):
    return " ".join(own.headline for own in takeaways)


def origins(takeaways):
    return {own.dies.rpartition(", ")[2] for own in takeaways}


def test_a_shipped_die_shows_its_losses(timed):
    advice = advise([timed])
    assert "speeds up chains of loads and atomics" in headlines(advice.gains)
    for loss in (
        "loses to a plain queue",
        "beats the map for chains of loads",
        "9,900 to 93,000 runs",
    ):
        assert loss in headlines(advice.losses)
    assert "your own GPU" in advice.next_steps[-1]


def test_look_ups_against_a_rival_with_no_hints_are_not_called_a_gain_on_the_best(timed):
    def said(result):
        return advise([result]).losses[-1].detail.partition(". ")

    against_the_best, _, rest = said(timed)
    assert "look-ups" not in against_the_best
    assert "flatters the map" in rest
    assert "flatters the map" in " ".join(timed.findings.statements)
    hinted = users(timed, list_lookups_weak_baseline=0, list_lookups_small_weak_baseline=0)
    against_the_best, _, rest = said(hinted)
    assert ("look-ups" in against_the_best, rest) == (True, "")


def test_a_loss_within_the_intervals_is_called_so(timed, tmp_path):
    close = shipped(tmp_path, "makespan", "h200-e470f62f")
    assert "overlap" not in advise([timed]).losses[0].detail
    assert "On 1 die their intervals overlap" in advise([timed, close]).losses[0].detail


def test_a_fair_race_is_not_pooled_with_a_flattering_one(timed, tmp_path):
    fair = shipped(tmp_path, "makespan", "h100-43e9fb34")
    assert advise([timed, fair]).losses[-1] == advise([fair]).losses[-1]
    assert "flatters" not in advise([fair]).losses[-1].detail

    def headline(beginning, *results):
        return [row[1] for row in headline_grid(summary_rows(results)) if beginning in row[0]]

    assert headline("list look-up", timed) == headline("release 0.1.0", fair) == []
    for words, die in (("list look-up", fair), ("Fast map", fair), ("release 0.1.0", timed)):
        assert headline(words, timed, fair) == [f"{headline(words, die)[0]} (1 die)"]
    said = ["release 0.1.0" in die.findings.statements[0] for die in (timed, fair)]
    assert said == [True, False]


def test_only_findings_of_one_subject_share_a_row_and_none_is_lost(timed):
    advice, text = advise([timed]), findings_markdown([timed], judge_claims([timed]))
    (shared,) = (row for row in text.splitlines() if row.count("**") > 2)
    assert shared.count("At full occupancy") == 2
    for mark, takeaways in (("Gain", advice.gains), ("Loss", advice.losses)):
        assert all(f"**{mark}.** {own.headline}" in text for own in takeaways)
        assert all(own.detail in text for own in takeaways)


@pytest.mark.parametrize(("accuracy", "words"), [(1, "hash gives"), (0.9, "does not always")])
def test_the_hash_and_the_bandwidth_are_found(accuracy, words):
    figures = {
        "slice_hash": [
            Quantity("slice_hash_accuracy", "fraction", accuracy),
            Quantity("slice_hash_accuracy_shuffled", "fraction", 0.11),
            Quantity("slice_hash_lines_per_page", "lines", 16),
        ],
        "bandwidth": [Quantity(f"bandwidth_{path}", "GB/s", 64) for path in ("slice", "l2")],
    }
    results = [
        Result(name, "a", "default", MEASURED_HERE, Findings(quantities), {"model": "S1"})
        for name, quantities in figures.items()
    ]
    row = findings_markdown(results, judge_claims(results)).splitlines()[2]
    assert words in row
    assert row.endswith("(shuffled: 11%). All of L2 delivers 64 GB/s. |")


def test_a_remark_that_is_true_of_some_dies_says_of_how_many():
    def reason(*pairings):
        halves = Quantity("halves_r", "r", 0.1, 0.09, 0.11)
        found = [Findings([halves, Quantity("mirror_r", "r", r)]) for r in pairings]
        dies = [
            Result("topology", f"s1-{n}", "default", MEASURED_HERE, own, {"model": "S1"})
            for n, own in enumerate(found)
        ]
        return groups_of("symmetry", dies)[0].reason

    assert "below the bar. SMs paired" in reason(0.99, 0.99)
    assert "below the bar. On 2 of 3 dies: SMs paired" in reason(0.99, 0.8, 0.99)


def test_other_figures_turn_a_loss_into_a_gain_and_the_users_die_speaks_alone(timed):
    mine = users(timed, makespan_cut_weighted=0.11, makespan_cut_load=-0.1, makespan_cut_atomic=0)
    advice = advise([mine, timed])
    assert "beats a plain queue" in headlines(advice.gains)
    assert "near its data does not reliably gain" in headlines(advice.losses)
    assert origins(advice.gains + advice.losses) == {MEASURED_HERE}
    assert "l2atlas.placement" not in " ".join(advice.next_steps)


def test_dies_that_disagree_are_counted(timed):
    dies = [users(timed, "a", makespan_cut_weighted=0.11), users(timed, "b"), users(timed, "c")]
    assert "loses to a plain queue on 2 of 3 dies" in headlines(advise(dies).losses)


def test_a_disturbed_run_gives_way_to_the_shipped_dies(timed):
    advice = advise([replace(users(timed), disturbed="busy"), timed])
    assert origins(advice.gains) == {"shipped"}


@pytest.mark.parametrize(("lookups", "gains"), [(1.49, True), (0.98, False)])
def test_the_ready_kernels_stand_beside_their_worst_size(lookups, gains):
    speeds = {"lookup": lookups, "scatter": 1.0, "worst": 0.91}
    findings = Findings([Quantity(f"locality_{n}_speedup", "ratio", x) for n, x in speeds.items()])
    advice = advise([Result("locality", "a", "default", MEASURED_HERE, findings, {"model": "S1"})])
    (takeaway,) = advice.gains if gains else advice.losses
    assert f"{lookups}x for look-ups" in takeaway.detail
    assert "1.00x for scatter-adds (0.8 to 0.9 x L2)" in takeaway.detail
    assert "0.91x" in takeaway.detail
    steps = " ".join(advice.next_steps)
    assert ("l2atlas.ops.take" in steps, "scatter_add" in steps) == (gains, False)


def test_nothing_is_said_without_data():
    assert key_findings([], judge_claims([])) == advise([]).gains == advise([]).losses == []
    assert "no findings" in findings_markdown([], judge_claims([]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (span([0.99996], "r"), "r 0.99996"),
        (span([0.9999998], "R2"), "R² 0.9999998"),
        (span([0.0003, 0.995], "fraction"), "0.03% to 99.5%"),
        (span([0.874, 0.9997], "fraction"), "87% to 99.97%"),
        (span([0.0996], "cycles"), "0.10 cycles"),
        (span([28.11 * 2**20, 29 * 2**20], "bytes"), "28 to 29 MiB"),
        (time_change([-0.018, 0.025]), "1.8% more to 2.5% less"),
        (time_change([-1.62, -1.14]), "114% to 162% more"),
    ],
)
def test_figures_in_sentences(text, expected):
    assert text == expected
