"""The claims that the map decides, from planted observations to their verdicts."""

from dataclasses import replace

import numpy as np
import pytest

from l2atlas.experiments.findings import MEASURED_HERE
from l2atlas.report.claims import claim_rows, tallies
from l2atlas.report.verdicts.judging import judge_claims
from tests.judged_dies import L40, groups_of, l40, mapped, shipped, verdict_of, with_comparisons
from tests.planted import PlantedDie, partitioned_die

pytestmark = pytest.mark.xdist_group("map_claims")

OF_ONE_MODEL = ("nonuniform", "noise", "additive", "rank1", "symmetry", "die_identity")


class Noisy(PlantedDie):
    noise, drift = 0.07, (0, 0, 0)

    def measure(self, lines, reps, seed):
        latency, slices = super().measure(lines, reps, self.noise, seed)
        latency.cycles["load"] += np.array(self.drift[:reps])[:, None, None]
        return latency, slices


def small_l40(seed=0, **faults):
    die = Noisy(**vars(l40(seed, sms=24, slices=12)))
    vars(die).update(faults)
    return die


@pytest.fixture(scope="module")
def two_l40s(tmp_path_factory):
    folder = tmp_path_factory.mktemp("l40")
    return [result for number in (1, 2) for result in mapped(folder, l40(number), number)]


@pytest.fixture(scope="module")
def our_dies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    return [
        shipped(folder / experiment, experiment, device)
        for device in ("h200-3115013b", "h200-8b826925")
        for experiment in ("map", "die_identity")
    ]


def users(results):
    return {
        claim.name: group
        for claim in judge_claims(results)
        for group in claim.groups
        if group.origin == MEASURED_HERE
    }


def test_two_l40s_replicate_the_paper_with_our_dies_and_without(two_l40s, our_dies, tmp_path):
    assert two_l40s[0].findings.value("r2_additive") == pytest.approx(0.87, abs=0.02)
    assert two_l40s[0].findings.value("r2_rank1") == pytest.approx(0.98, abs=0.01)
    alone = users(with_comparisons(two_l40s, tmp_path))
    for claim in OF_ONE_MODEL:
        group = alone[claim]
        assert (claim, group.verdict, group.replication, len(group.by_die)) == (
            claim,
            "holds",
            True,
            2,
        )
    assert alone["generalizes"].verdict == "not tested"

    together = with_comparisons(two_l40s + our_dies, tmp_path)
    assert users(together) == alone
    counts = tallies(claim_rows(judge_claims(together)))["L40, measured here"]
    assert counts["holds"] == len(OF_ONE_MODEL)  # Not `generalizes`, which rests on our dies too.
    rows = [row for row in claim_rows(judge_claims(together)) if row["claim"] == "additive"]
    assert [(row["verdict"], row["replication"]) for row in rows] == [
        *[("holds", 1)] * 2,
        *[("differs", 0)] * 2,
    ]


def test_two_chips_generalize_but_two_products_of_one_chip_cannot(two_l40s, our_dies, tmp_path):
    groups = groups_of("generalizes", with_comparisons(two_l40s + our_dies, tmp_path))
    assert [(group.origin, group.verdict) for group in groups] == [
        ("measured here", "not tested"),
        ("measured here and shipped", "holds"),
        ("shipped", "not tested"),
    ]
    assert groups[1].beside["correlation of SM means, H200 against H200"] == "0.9997"

    def beside_the_first(model, chip, card):
        other = replace(card, device="other", gpu=card.gpu | {"die": "other", "model": model})
        other.gpu["compute_capability"] = chip
        (group,) = groups_of("generalizes", with_comparisons([two_l40s[0], other], tmp_path))
        return group.verdict, group.replication

    first, second = (result for result in two_l40s if result.experiment == "map")
    assert beside_the_first("NVIDIA L40S", "8.9", second) == ("not tested", False)
    assert beside_the_first("NVIDIA GeForce RTX 5090", "12.0", second) == ("holds", True)
    assert beside_the_first("NVIDIA GeForce RTX 5090", "12.0", first) == ("differs", True)


def test_a_die_like_hopper_differs_on_the_papers_model(tmp_path):
    results = mapped(tmp_path, partitioned_die(48, 24), 1)
    assert {verdict_of(claim, *results) for claim in ("additive", "rank1", "symmetry")} == {
        "differs"
    }


def test_a_uniform_die_differs(tmp_path):
    die = small_l40()
    die.cycles = {op: 0 * grid + grid.mean(axis=0) for op, grid in die.cycles.items()}
    assert verdict_of("nonuniform", *mapped(tmp_path, die, 1)) == "differs"


def test_noise_differs_unless_a_clock_explains_it(tmp_path):
    assert verdict_of("noise", *mapped(tmp_path, small_l40(noise=1), 1)) == "differs"
    drifting = mapped(tmp_path, small_l40(drift=(-0.3, 0, 0.3)), 2)
    (group,) = groups_of("noise", drifting)
    assert group.verdict == "not tested"
    assert "a clock moved" in group.runs[0].reason.lower()


def test_noise_that_merges_the_slices_does_not_make_the_model_fit(tmp_path):
    die = Noisy(**vars(partitioned_die()))
    die.noise = 60
    results = mapped(tmp_path, die, 1)
    assert results[0].findings.value("r2_additive") > 0.2
    for claim in ("nonuniform", "additive", "rank1"):
        assert verdict_of(claim, *results) == "not tested"


def test_twins_differ_and_one_card_or_a_disturbed_one_is_not_tested(tmp_path):
    def judged(*results):
        (group,) = groups_of("die_identity", with_comparisons(results, tmp_path))
        return group.verdict, " ".join(group.runs[0].remarks)

    first, twin = (mapped(tmp_path, small_l40(), number)[1] for number in (1, 2))
    verdict, reason = judged(first, twin)
    assert verdict == "differs"
    assert "share a floor plan" in reason
    assert judged(first)[0] == judged(first, replace(first, run="again"))[0] == "not tested"
    verdict, reason = judged(first, replace(twin, disturbed="busy"))
    assert verdict == "not tested"
    assert f"Left out as disturbed: {twin.device}" in reason


def test_a_repeat_on_the_same_pages_does_not_count(tmp_path):
    class SamePages(PlantedDie):
        def measure(self, lines, reps, seed):
            return super().measure(lines, reps, seed=seed // 10)

    cards = [mapped(tmp_path, SamePages(**vars(l40(n, 24, 12))), n)[1] for n in (1, 2)]
    (group,) = groups_of("die_identity", with_comparisons(cards, tmp_path))
    assert (group.model, group.verdict) == (L40, "not tested")
    assert "other physical pages" in group.runs[0].reason


def test_the_quick_preset_never_contradicts_the_default(tmp_path):
    """At this noise, 768 lines would put an SM's mean over the bar that 1,024 lines meet."""
    dies = {number: small_l40(number, noise=0.27) for number in (1, 2)}
    verdicts = {}
    for preset in ("quick", "default"):
        results = [r for n, die in dies.items() for r in mapped(tmp_path, die, n, preset=preset)]
        judged = users(with_comparisons(results, tmp_path))
        verdicts[preset] = {claim: judged[claim].verdict for claim in OF_ONE_MODEL}
    too_small = {"noise": "not tested", "die_identity": "not tested"}
    assert verdicts["quick"] == verdicts["default"] | too_small
    assert verdicts["default"]["noise"] != "differs"
