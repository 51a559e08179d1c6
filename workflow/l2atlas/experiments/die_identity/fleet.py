"""Dies grouped by floor plan, and the verdicts scored against their UUIDs."""

from dataclasses import asdict
from itertools import combinations

import numpy as np

from l2atlas.experiments.die_identity.grouping import Fleet, Pairs
from l2atlas.experiments.die_identity.margins import margin_rows
from l2atlas.experiments.die_identity.paper_classifier import classify_cards
from l2atlas.experiments.die_identity.spec import Analysis
from l2atlas.experiments.findings import Findings, Quantity, Result, Rows, cards_by_model
from l2atlas.models.accuracy import share_interval
from l2atlas.models.identity.fingerprint import Fingerprint

SAME_DIE, SAME_MODEL, OTHER_MODEL = "same die", "same model", "other model"
ITS_REPEAT = "its repeat"
_NUMBERING = "near_first_sm"  # Cards can deal their SM numbers to the partitions in other orders.
_VERDICTS = {True: "undecided", False: "different"}  # By whether the floor plans are the same.
_TABLE_ROWS = 28  # Every pair of eight dies. The exports have no limit.
_PAIR_COLUMNS = (
    *("floor_plan", "die", "residual_cycles", "threshold_cycles", "unexplained_slices"),
    *("clock_scale", "sm_residual_cycles", "per_sm_r"),
)


def combine(results: list[Result], settings: Analysis) -> Findings:
    cards = cards_by_model(results)
    most = Quantity("cards_of_one_model", "count", max(map(len, cards.values()), default=0))
    if not results:
        return Findings([most])

    fingerprints = [Fingerprint.from_plain(r.findings.model["fingerprint"]) for r in results]
    fleet = Fleet(fingerprints, settings)
    plans, compared = fleet.group(range(len(results)))
    pairs, confusion = _pair_rows(results, compared), _confusion(results, plans)
    members = [
        {
            "card": r.device,
            "card_run": r.run,
            "card_origin": r.origin,
            "model": r.gpu["model"],
            "floor_plan": plan,
        }
        for r, plan in zip(results, plans, strict=True)
    ]
    same_pages, other_pages = classify_cards(cards.values())
    correlations = [pair["per_sm_r"] for pair in pairs if pair["truth"] == SAME_MODEL]
    quantities = [
        most,
        Quantity("cards", "count", sum(map(len, cards.values()))),
        Quantity("floor_plans", "count", max(plans) + 1),
        # These two have no intervals, because pairs that share a card are not independent.
        Quantity("cards_told_apart", "fraction", _share(confusion[SAME_MODEL], "different")),
        Quantity("floor_plan_recognised", "fraction", _share(confusion[SAME_DIE], "undecided")),
        Quantity("die_means_tests", "count", len(same_pages)),
        Quantity("die_accuracy_means", "fraction", *share_interval(same_pages)),
        Quantity("die_accuracy_means_other_pages", "fraction", *share_interval(other_pages)),
        Quantity("between_cards_r", "r", float(np.median(correlations)) if correlations else None),
    ]
    closest = sorted(pairs, key=lambda pair: np.nan_to_num(pair["residual_cycles"], nan=np.inf))
    brief = ("first", "second", "truth", "floor_plan", "residual_cycles", "per_sm_r")
    return Findings(
        quantities,
        tables={
            "confusion": [{"truth": truth} | counts for truth, counts in confusion.items()],
            "closest_pairs": [{key: pair[key] for key in brief} for pair in closest[:_TABLE_ROWS]],
            "margins": margin_rows(results, fleet),
        },
        exports={"pairs": pairs, "floor_plans": members},
    )


def _pair_rows(results: list[Result], compared: Pairs) -> Rows:
    """Each die against its own later processes, and the comparisons between dies."""
    found = [(r, r, repeat) for r in results for repeat in r.findings.model["repeats"]]
    found += [(results[i], results[j], asdict(c)) for (i, j), c in compared.items()]
    return [
        {"first": a.name, "second": ITS_REPEAT if a is b else b.name, "truth": _truth(a, b)}
        | {key: np.nan if verdict[key] is None else verdict[key] for key in _PAIR_COLUMNS}
        | {"same_numbering": a.findings.model[_NUMBERING] == b.findings.model[_NUMBERING]}
        for a, b, verdict in found
    ]


def _truth(first: Result, second: Result) -> str:
    if first.gpu["die"] == second.gpu["die"]:
        return SAME_DIE
    return SAME_MODEL if first.gpu["model"] == second.gpu["model"] else OTHER_MODEL


def _confusion(results: list[Result], plans: list[int]) -> dict[str, dict[str, int]]:
    """How many pairs of maps get each verdict, by their true relation."""
    truths = SAME_DIE, SAME_MODEL, OTHER_MODEL
    confusion = {truth: dict.fromkeys(_VERDICTS.values(), 0) for truth in truths}
    for (a, plan_a), (b, plan_b) in combinations(zip(results, plans, strict=True), 2):
        confusion[_truth(a, b)][_VERDICTS[plan_a == plan_b]] += 1
    for result in results:
        for repeat in result.findings.model["repeats"]:
            confusion[SAME_DIE][_VERDICTS[repeat["floor_plan"] == "same"]] += 1
    return confusion


def _share(pairs: dict[str, int], verdict: str) -> float | None:
    return pairs[verdict] / sum(pairs.values()) if any(pairs.values()) else None
