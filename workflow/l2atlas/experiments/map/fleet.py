"""Does each GPU model show the effect, and in a pattern of its own?"""

from itertools import combinations
from typing import Any

import numpy as np

from l2atlas.experiments.findings import Findings, Quantity, Result
from l2atlas.models.statistics import correlation


def combine(results: list[Result], settings: dict[str, Any]) -> Findings:
    first_of_model: dict[str, Result] = {}
    for result in results:
        if not result.gpu["mig"]:
            first_of_model.setdefault(result.gpu["model"], result)
    dies = list(first_of_model.values())
    pairs = [
        {"first": a.label, "second": b.label, "per_sm_r": _per_sm_r(a, b)}
        for a, b in combinations(dies, 2)
    ]
    quantities = [Quantity("gpu_models", "count", len(dies))]
    if pairs:
        ranges = [die.findings.value("load_range") or 0.0 for die in dies]
        quantities += [
            Quantity("smallest_model_range", "fraction", min(ranges)),
            Quantity("between_models_r", "r", float(np.max([pair["per_sm_r"] for pair in pairs]))),
        ]
    return Findings(quantities, tables={"between_models": pairs})


def _per_sm_r(first: Result, second: Result) -> float:
    a, b = first.findings.model, second.findings.model
    _, in_a, in_b = np.intersect1d(a["sms"], b["sms"], return_indices=True)
    return correlation(np.array(a["low_rank"]["a"])[in_a], np.array(b["low_rank"]["a"])[in_b])
