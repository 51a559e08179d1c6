"""For each GPU model and origin: how much further two cards are apart than one is from itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from l2atlas.experiments.die_identity.grouping import Fleet
from l2atlas.experiments.die_identity.paper_classifier import classify_cards
from l2atlas.experiments.findings import Result, Rows
from l2atlas.experiments.shared.compared_dies import compared_dies, grouped
from l2atlas.models.accuracy import share_interval

_LEAST_DISTANCE = 1e-3  # Cycles; a fingerprint is rounded to this.


def margin_rows(results: Sequence[Result], fleet: Fleet) -> Rows:
    """`fleet` holds the fingerprints of `results`, in their order."""
    groups = grouped(range(len(results)), lambda i: (results[i].gpu["model"], results[i].origin))
    return [_row({i: results[i] for i in group}, fleet) for group in groups.values()]


def _row(runs: dict[int, Result], fleet: Fleet) -> dict[str, Any]:
    from_itself = {i: run.findings.value("other_pages_residual") for i, run in runs.items()}
    sound = [i for i, run in runs.items() if not run.disturbed]
    # A card's first run stands for it, unless only a later one was repeated on other pages.
    cards = [
        min(of_card, key=lambda i: from_itself[i] is None)
        for of_card in grouped(sound, lambda i: runs[i].gpu["die"]).values()
    ]
    repeated = sorted(i for i in cards if from_itself[i] is not None)
    _, pairs = fleet.group(repeated)
    row: dict[str, Any] = compared_dies(list(runs.values()), [runs[i] for i in repeated])
    row |= {"cards": len(cards), "cards_on_other_pages": len(repeated)}

    # For each pair: the distance between the cards, and the larger one of a card from itself.
    distances = {
        pair: (found.residual_cycles, max(_LEAST_DISTANCE, *(from_itself[i] or 0 for i in pair)))
        for pair, found in pairs.items()
        if np.isfinite(found.residual_cycles)
    }
    if not distances:
        return row
    closest = min(distances, key=lambda pair: distances[pair][0] / distances[pair][1])
    between, within = distances[closest]
    same_pages, other_pages = classify_cards([[runs[i] for i in repeated]])
    return row | {
        "margin": between / within,
        "closest_pair": " ".join(runs[i].name for i in closest),
        "closest_cycles": between,
        "own_cycles": within,
        "closest_resolved": all(runs[i].findings.model["fingerprint"]["resolved"] for i in closest),
        "closest_r": pairs[closest].per_sm_r,
        "twin_pairs": sum(found.floor_plan == "same" for found in pairs.values()),
        "classifier_same_pages": share_interval(same_pages).value,
        "classifier_other_pages": share_interval(other_pages).value,
    }
