import pytest

from l2atlas.experiments.findings import Findings, Quantity, Result
from l2atlas.report.claims import claim_rows, load_rules


def result(experiment, device="s1-a", model="Synthetic S1", **values):
    quantities = [
        Quantity(name, "", *(value if isinstance(value, tuple) else [value]))
        for name, value in values.items()
    ]
    return Result(experiment, device, "default", "shipped", Findings(quantities), {"model": model})


def rows_of(claim, *results):
    return [row for row in claim_rows(results, load_rules()) if row["claim"] == claim]


def test_every_claim_has_a_row_even_with_no_data():
    rows = claim_rows([], load_rules())
    assert len(rows) == 15
    assert {row["verdict"] for row in rows} == {"not tested"}


@pytest.mark.parametrize(
    ("r2", "verdict"), [(0.9, "holds"), (0.2, "differs"), (None, "not tested")]
)
def test_the_verdict_uses_the_papers_variant(r2, verdict):
    (row,) = rows_of("additive", result("map", r2_additive_per_address=r2, r2_additive=0.95))
    assert (row["verdict"], row["measured"]) == (verdict, r2)
    assert "r2_additive 0.95" in row["note"]


@pytest.mark.parametrize(
    ("model", "kind"), [("NVIDIA L40", "replication"), ("NVIDIA L40S", "generalization")]
)
def test_only_an_l40_replicates(model, kind):
    (row,) = rows_of("noise", result("map", model=model, noise_per_sm=0.001))
    assert row["note"].startswith(kind)


def test_a_gain_holds_only_if_its_interval_does():
    gains = [(0.05, 0.04, 0.06), (0.05, -0.01, 0.11), (0.05,)]
    rows = rows_of("makespan", *(result("makespan", makespan_cut_weighted=gain) for gain in gains))
    assert [row["verdict"] for row in rows] == ["holds", "differs", "not tested"]


def test_stability_needs_an_hour_on_two_cards():
    def soak(device, seconds):
        return result("stability", device, stability_r=0.9999, soak_seconds=seconds)

    long, short = rows_of("stability", soak("s1-a", 3600), soak("s1-b", 60))
    assert long["verdict"] == short["verdict"] == "not tested"
    assert "another card" in long["note"]
    assert "preset=paper" in short["note"]
    assert short["measured"] == 0.9999
    rows = rows_of("stability", soak("s1-a", 3600), soak("s1-b", 3601))
    assert [row["verdict"] for row in rows] == ["holds", "holds"]


def test_cards_that_differ_only_in_their_pages_are_not_told_apart():
    def row(elsewhere):
        scores = {"die_accuracy_means": 1, "die_accuracy_means_other_pages": elsewhere}
        fleet = result("die_identity", "all", cards_of_one_model=6, die_means_tests=6, **scores)
        return rows_of("die_identity", fleet)[0]

    assert (row(1)["verdict"], row(0.5)["verdict"]) == ("holds", "differs")
    assert "fails on die_accuracy_means_other_pages;" in row(0.5)["note"]
