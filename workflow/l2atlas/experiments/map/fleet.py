"""Does each GPU model show the effect, and does its pattern differ from that of other models?"""

from functools import reduce
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import SHIPPED, Findings, Quantity, Result, Rows, cards_by_model
from l2atlas.experiments.map.model import MapModel
from l2atlas.experiments.map.spec import Analysis
from l2atlas.experiments.shared.compared_dies import compared_dies, grouped


def combine(results: list[Result], settings: Analysis) -> Findings:
    whole = [result for result in results if not result.gpu["mig"]]
    by_model = cards_by_model(whole)
    rows: Rows = [
        {"first": a, "second": b, "pairs": len(r)}
        | {"median_r": np.median(r), "highest_r": r.max(), "lowest_r": r.min()}
        for a, b in combinations_with_replacement(sorted(by_model), 2)
        if len(r := _per_sm_r(by_model[a], by_model[b]))
    ]
    quantities = [Quantity("gpu_models", "count", len(by_model))]
    if between := [row["highest_r"] for row in rows if row["first"] != row["second"]]:
        cards = [card for of_model in by_model.values() for card in of_model]
        quantities += [
            Quantity("smallest_model_range", "fraction", _smallest(cards, "load_range")),
            Quantity("between_models_r", "r", max(between)),
        ]
    if within := [row["highest_r"] for row in rows if row["first"] == row["second"]]:
        quantities.append(Quantity("within_model_r", "r", max(within)))
    tables = {"between_models": rows, "chips": _chip_rows(whole)}
    return Findings(quantities=quantities, tables=tables)


def _chip_rows(results: list[Result]) -> Rows:
    """A row for each pair of chips, and for a chip that is the only one of its origin.

    Two products can be one chip, as H100 and H200 are, and no driver call names it. Two compute
    capabilities are surely two chips.
    """
    runs = grouped(results, lambda run: (run.origin, run.gpu.get("compute_capability", "")))
    compared = [chips for chips in grouped(runs, lambda chip: chip[0]).values() if len(chips) == 1]
    compared += [[a, b] for a, b in combinations(runs, 2) if a[1] != b[1]]
    compared.sort(key=lambda chips: sum(origin == SHIPPED for origin, _ in chips) / len(chips))
    return [_chip_row([runs[chip] for chip in chips]) for chips in compared]


def _chip_row(runs_by_chip: list[list[Result]]) -> dict[str, Any]:
    by_chip = [cards for runs in runs_by_chip if (cards := _first_undisturbed(runs))]
    used = [card for cards in by_chip for card in cards]
    r = _per_sm_r(*by_chip).tolist() if len(by_chip) == 2 else []
    return compared_dies([run for runs in runs_by_chip for run in runs], used) | {
        "chips": len(by_chip),
        "highest_r": max(r, default=None),
        "smallest_range": _smallest(used, "load_range"),
        "smallest_sm_spread": _smallest(used, "sm_mean_spread"),
    }


def _first_undisturbed(runs: list[Result]) -> list[Result]:
    """One run for each card."""
    undisturbed = [run for run in runs if not run.disturbed]
    return [of_card[0] for of_card in grouped(undisturbed, lambda run: run.gpu["die"]).values()]


def _smallest(cards: list[Result], quantity: str) -> float | None:
    values = [card.findings.value(quantity) for card in cards]
    return min((value for value in values if value is not None), default=None)


def _per_sm_r(first: list[Result], second: list[Result]) -> Floats:
    """The correlation of the SM term for each pair of two cards, over the SMs that all have."""
    models = [MapModel.of(card) for card in (*first, *second)]
    shared = reduce(np.intersect1d, (model.sms for model in models))
    if len(shared) < 2:
        return np.zeros(0)
    sm_terms = [model.low_rank.a[np.searchsorted(model.sms, shared)] for model in models]
    with np.errstate(invalid="ignore"):
        r = np.asarray(np.corrcoef(sm_terms))[: len(first), len(first) :]
    pairs = r[np.triu_indices(len(first), 1)] if first is second else r.ravel()
    return np.asarray(pairs[np.isfinite(pairs)])
