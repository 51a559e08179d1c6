"""The rules that all claims share, on figures that are given."""

from dataclasses import replace

import pytest

from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Findings, Quantity, Result
from l2atlas.report.claims import CLAIM_COLUMNS, claim_rows, standings, tallies
from l2atlas.report.summary import write_summary
from l2atlas.report.verdicts.judging import judge_claims
from tests.judged_dies import groups_of, verdict_of

SOUND = {"turns_bad": 0, "slices_resolved": 1, "noise_per_sm": 0.005}


def result(experiment, device="s1-a", model="Synthetic S1", origin=MEASURED_HERE, **values):
    quantities = [
        Quantity(name, "", *(value if isinstance(value, tuple) else [value]))
        for name, value in values.items()
    ]
    return Result(experiment, device, "default", origin, Findings(quantities), {"model": model})


def fitted(r2, noise=0.0001, **more):
    return result("map", r2_additive=r2, load_noise_share=noise, **more)


def test_every_claim_has_a_row_even_with_no_data():
    rows = claim_rows(judge_claims([]))
    assert len(rows) == 15
    assert {row["verdict"] for row in rows} == {"not tested"}
    assert all("no observations" in row["note"] for row in rows)
    assert tuple(rows[0]) == CLAIM_COLUMNS


def test_a_claim_that_the_config_leaves_out_says_so():
    notes = {row["claim"]: row["note"] for row in claim_rows(judge_claims([], included=["map"]))}
    assert "`experiments` leaves out `capacity`" in notes["capacity"]
    assert "no observations" in notes["additive"]


@pytest.mark.parametrize(
    ("die", "verdict"),
    [
        (fitted((0.9, 0.89, 0.91)), "holds"),
        (fitted((0.2, 0.19, 0.21), r2_additive_per_address=0.95), "differs"),
        (fitted((0.83, 0.81, 0.85)), "not tested"),
        (fitted((0.81, 0.79, 0.83)), "not tested"),
        (fitted((0.80, 0.795, 0.805), noise=0.03), "not tested"),
        (fitted(None), "not tested"),
        (fitted(float("nan")), "not tested"),
    ],
)
def test_the_whole_interval_must_be_on_one_side_of_the_bar(die, verdict):
    (group,) = groups_of("additive", [die])
    assert group.verdict == verdict
    assert ("Missing step" in group.runs[0].reason) == (verdict == "not tested")


def test_a_gain_needs_an_interval():
    assert verdict_of("makespan", result("makespan", makespan_cut_weighted=0.05)) == "not tested"


def test_a_disturbed_run_counts_only_if_its_own_checks_pass():
    def disturbed(die):
        return replace(die, disturbed="Another process was using the GPU.")

    assert verdict_of("additive", disturbed(fitted(0.2, **SOUND))) == "differs"
    assert (
        verdict_of("additive", disturbed(fitted(0.2, **SOUND | {"turns_bad": 0.01})))
        == "not tested"
    )
    timed = result("makespan", makespan_cut_weighted=(0.05, 0.04, 0.06))
    (group,) = groups_of("makespan", [disturbed(timed)])
    assert group.verdict == "not tested"
    assert group.runs[0].reason.startswith("Another process")


def test_each_model_and_origin_is_judged_apart_and_the_users_come_first():
    dies = [
        fitted(0.2, origin=SHIPPED),
        fitted(0.9, device="s1-b"),
        fitted(0.9, device="t-a", model="NVIDIA L40S"),
        fitted(0.9, device="u-a", model="NVIDIA L40"),
    ]
    assert [(g.label, g.verdict, g.replication) for g in groups_of("additive", dies)] == [
        ("Synthetic S1, measured here", "holds", False),
        ("L40S, measured here", "holds", False),
        ("L40, measured here", "holds", True),
        ("Synthetic S1, shipped", "differs", False),
    ]


def test_a_models_verdict_hides_no_die():
    dies = [fitted(0.9), fitted(0.2, device="s1-b"), fitted((0.95, 0.7, 1), device="s1-c")]
    (group,) = groups_of("additive", dies)
    assert (group.verdict, group.value) == ("differs", "R² 0.20 to 0.95")
    assert group.extent == "on 1 of 3 dies"


def test_a_claim_that_holds_on_only_some_dies_says_so_wherever_it_stands(tmp_path):
    dies = [fitted(0.9), *(fitted((0.9, 0.7, 1), device=name) for name in ("s1-b", "s1-c"))]
    dies.append(result("map", "t-a", "T", load_min=1, load_max=2, sm_mean_spread=1))
    write_summary(dies, tmp_path)
    assert r"\textbf{holds on 1 of 3 dies}" in (tmp_path / "claims.tex").read_text()
    findings = (tmp_path / "findings.md").read_text()
    assert "| mixed | the additive model (holds on 1 die, not tested on 3) |" in findings


def test_the_standings_are_those_of_the_users_dies_if_there_are_any():
    shipped = fitted(0.2, origin=SHIPPED)
    assert standings(judge_claims([shipped]))["differs"] == {"additive": {"differs": 1}}
    found = standings(judge_claims([shipped, fitted(0.9, device="s1-b")]))
    assert (found["holds"], found["differs"]) == ({"additive": {"holds": 1}}, {})


def test_each_die_has_its_own_reason_and_remarks():
    dies = [fitted(0.9), fitted((0.9, 0.7, 1), device="s1-b"), fitted(0.9, 0.5, device="s1-c")]
    (group,) = groups_of("additive", dies)
    assert [run.reason[:12] for run in group.runs] == [
        "The fit meet",
        "The interval",
        "Noise is 0.5",
    ]
    dies = [result("topology", f"s1-{r}", halves_r=0.1, mirror_r=r) for r in (0.8, 0.99)]
    (group,) = groups_of("symmetry", dies)
    assert [len(run.remarks) for run in group.runs] == [0, 1]


def test_a_run_that_cannot_decide_takes_nothing_from_its_dies_verdict():
    (group,) = groups_of("additive", [fitted(0.9), replace(fitted(None), run="quick")])
    assert (group.verdict, group.extent) == ("holds", "")


def test_the_tally_counts_claims_for_each_model_and_origin():
    dies = [fitted(0.2, origin=SHIPPED), fitted(0.9, device="s1-b"), fitted(0.9, device="s1-c")]
    assert list(tallies(claim_rows(judge_claims(dies))).items()) == [
        ("Synthetic S1, measured here", {"holds": 1, "mixed": 0, "differs": 0, "not tested": 14}),
        ("Synthetic S1, shipped", {"holds": 0, "mixed": 0, "differs": 1, "not tested": 14}),
    ]


@pytest.mark.parametrize("other", [0.2, 0.9, None])
@pytest.mark.parametrize("device", ["s1-a", "s1-b"])
def test_the_tally_agrees_with_the_report(device, other):
    claims = judge_claims([fitted(0.9), replace(fitted(other, device=device), run="quick")])
    (tally,) = tallies(claim_rows(claims)).values()
    assert tally == {standing: len(names) for standing, names in standings(claims).items()}


def test_a_failed_analysis_is_not_tested():
    failed = replace(result("capacity"), unsupported="no turn is good", failed=True)
    (group,) = groups_of("capacity", [failed])
    assert (group.verdict, group.runs[0].reason) == (
        "not tested",
        "Analysis failed: no turn is good.",
    )


def test_a_comparison_says_why_it_lacks_the_users_cards():
    mine = replace(result("die_identity"), unsupported="under MIG")
    row = {"models": "Synthetic S1", "card_origin": SHIPPED, "dies": "a b", "disturbed": ""}
    row |= {"cards": 2, "cards_on_other_pages": 2, "margin": 9}
    fleet = Result("die_identity", "all", "all", SHIPPED, Findings(tables={"margins": [row]}))
    users, ours = groups_of("die_identity", [mine, fleet])
    assert (users.origin, users.runs[0].reason) == (MEASURED_HERE, "Not supported: under MIG.")
    assert ours.verdict == "holds"
