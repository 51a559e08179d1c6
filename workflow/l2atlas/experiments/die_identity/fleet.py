"""Dies sorted by floor plan, and the verdicts scored against their UUIDs."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.experiments.die_identity.grouping import Fleet
from l2atlas.experiments.die_identity.margins import margin_rows
from l2atlas.experiments.die_identity.paper_classifier import classify_cards
from l2atlas.experiments.die_identity.spec import Analysis
from l2atlas.experiments.findings import Findings, Quantity, Result, Rows, cards_by_model
from l2atlas.models.accuracy import share_interval
from l2atlas.models.identity.comparison import Thresholds
from l2atlas.models.identity.fingerprint import Fingerprint

SAME_DIE, SAME_MODEL, OTHER_MODEL = "same die", "same model", "other model"
ITS_REPEAT = "its repeat"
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
    fleet = Fleet(fingerprints, Thresholds(**settings.thresholds.model_dump()))
    plans = fleet.floor_plans(settings.candidates)
    if len(results) <= settings.all_pairs_up_to:
        fleet.compare_all()
    pairs, confusion = _pair_rows(results, fleet), _confusion(results, plans)
    members = [
        {
            "card": r.device,
            "card_run": r.run,
            "card_origin": r.origin,
            "model": r.gpu["model"],
            "floor_plan": plan,
        }
        for r, plan in zip(results, plans.tolist(), strict=True)
    ]
    rivals = [own for own in cards.values() if len(own) > 1]
    paper_hits = [classify_cards(cards) for cards in rivals]
    same_pages, other_pages = ([hit for own in paper_hits for hit in own[test]] for test in (0, 1))
    r = [pair["per_sm_r"] for pair in pairs if pair["truth"] == SAME_MODEL]
    quantities = [
        most,
        Quantity("cards", "count", sum(map(len, cards.values()))),
        Quantity("floor_plans", "count", plans.max() + 1),
        *_scores(confusion),
        Quantity("die_means_tests", "count", len(same_pages)),
        Quantity("die_accuracy_means", "fraction", *share_interval(same_pages)),
        Quantity("die_accuracy_means_other_pages", "fraction", *share_interval(other_pages)),
        Quantity("between_cards_r", "r", float(np.median(r)) if r else None),
    ]
    closest = sorted(pairs, key=lambda pair: np.nan_to_num(pair["residual_cycles"], nan=np.inf))
    brief = ("first", "second", "truth", "floor_plan", "residual_cycles", "per_sm_r")
    return Findings(
        quantities,
        [
            *_statements({quantity.name: quantity.value for quantity in quantities}, confusion),
            *_paper_statement(same_pages, other_pages),
        ],
        tables={
            "confusion": [{"truth": truth} | counts for truth, counts in confusion.items()],
            "closest_pairs": [{key: pair[key] for key in brief} for pair in closest[:_TABLE_ROWS]],
            "margins": margin_rows(results, fleet, settings),
        },
        exports={"pairs": pairs, "floor_plans": members},
    )


def _pair_rows(results: list[Result], fleet: Fleet) -> Rows:
    """Each die against its own later processes, and the comparisons between dies."""
    found = [(r, r, repeat) for r in results for repeat in r.findings.model["repeats"]]
    found += [(results[i], results[j], asdict(c)) for (i, j), c in sorted(fleet.compared.items())]
    return [
        {"first": a.name, "second": ITS_REPEAT if a is b else b.name, "truth": _truth(a, b)}
        | {key: np.nan if verdict[key] is None else verdict[key] for key in _PAIR_COLUMNS}
        for a, b, verdict in found
    ]


def _truth(first: Result, second: Result) -> str:
    if first.gpu["die"] == second.gpu["die"]:
        return SAME_DIE
    return SAME_MODEL if first.gpu["model"] == second.gpu["model"] else OTHER_MODEL


def _confusion(results: list[Result], plans: Ints) -> dict[str, dict[str, int]]:
    """Truth -> verdict on the die -> pairs. Two maps are `different` if their groups are."""

    def pairs_within(keys: Iterable[Hashable]) -> int:
        return sum(count * (count - 1) // 2 for count in Counter(keys).values())

    # Each level holds the pairs of the one before it.
    levels: dict[str, list[Hashable]] = {
        SAME_DIE: [result.gpu["die"] for result in results],
        SAME_MODEL: [result.gpu["model"] for result in results],
        OTHER_MODEL: [None] * len(results),
    }
    alike = np.diff([0, *(pairs_within(zip(keys, plans, strict=True)) for keys in levels.values())])
    total = np.diff([0, *map(pairs_within, levels.values())])
    confusion = {
        truth: {"undecided": int(alike[i]), "different": int(total[i] - alike[i])}
        for i, truth in enumerate(levels)
    }
    for result in results:
        for repeat in result.findings.model["repeats"]:
            confusion[SAME_DIE][repeat["die"]] += 1
    return confusion


def _scores(confusion: dict[str, dict[str, int]]) -> list[Quantity]:
    """No intervals, because pairs that share a card are not independent."""
    own, rival = confusion[SAME_DIE], confusion[SAME_MODEL]
    repeats, rivals = sum(own.values()), sum(rival.values())
    return [
        Quantity("cards_told_apart", "fraction", rival["different"] / rivals if rivals else None),
        Quantity(
            "floor_plan_recognised", "fraction", 1 - own["different"] / repeats if repeats else None
        ),
    ]


def _statements(found: dict[str, Any], confusion: dict[str, dict[str, int]]) -> list[str]:
    own, rival = confusion[SAME_DIE], confusion[SAME_MODEL]
    statements = [f"Cards: {found['cards']}. Floor plans among them: {found['floor_plans']}."]
    if repeats := sum(own.values()):
        statements.append(
            f"{own['undecided']} of {repeats} pairs of maps of one card show the same floor plan. "
            "That does not prove them to be of one card, since two cards can share one."
        )
    if rivals := sum(rival.values()):
        statements.append(
            f"{rival['different']} of {rivals} pairs of cards of one model are told apart."
        )
    return statements


def _paper_statement(same_pages: list[bool], other_pages: list[bool]) -> list[str]:
    if not same_pages:
        return []
    statement = (
        f"Our reconstruction of the paper's classifier names the card in {sum(same_pages)} of "
        f"{len(same_pages)} tries on the physical pages that it was trained on, where the pages "
        "themselves can give the card away."
    )
    if other_pages:
        statement += f" In a new process it does so in {sum(other_pages)} of {len(other_pages)}."
    return [statement]
