"""The correlation over SMs of every pair of patterns, beside a shuffled null."""

from itertools import combinations
from typing import Any

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.findings import Findings, Quantity, Rows
from l2atlas.experiments.patterns.spec import BY_SLICE, ONE_ADDRESS, PATTERNS, PLAIN, Analysis
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.latency_map import mean_of_known
from l2atlas.models.statistics import CONFIDENCE, correlation, mean_interval, rms
from l2atlas.observations.pooling import pooled

Profiles = dict[str, Floats]  # Pattern -> [rep, sm].


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    sms, profiles = _profiles(job)
    pairs = [
        {"weighting": weighting, "first": first, "second": second}
        | _compare(job, by_pattern[first], by_pattern[second])
        for weighting, by_pattern in profiles.items()
        for first, second in combinations(by_pattern, 2)
    ]
    single = [pair for pair in pairs if pair["second"] == ONE_ADDRESS]
    plain = [pair for pair in pairs if pair["weighting"] == PLAIN and pair not in single]
    worst = {
        "patterns_r": _worst([pair for pair in pairs if pair["weighting"] == BY_SLICE]),
        "patterns_r_unweighted": _worst(plain),
        "patterns_r_one_address": _worst(single),
    }
    main = worst["patterns_r"]
    quantities = [Quantity(name, "r", p["r"], p["low"], p["high"]) for name, p in worst.items()]
    facts = job.observations[0].provenance.facts
    slices = None if facts["slices_status"] == "unresolved" else facts["slices"]
    quantities += [
        Quantity("patterns_null_r", "r", main["null_r"], main["null_low"], main["null_high"]),
        Quantity("patterns_slices", "count", slices),
    ]
    return Findings(
        quantities=quantities,
        tables={"worst_pairs": list(worst.values())},
        exports={"pairs": pairs},
        model={
            "sms": sms,
            "cycles": {
                name: mean_of_known(grid, axis=0).round(3)
                for name, grid in profiles[BY_SLICE].items()
            },
        },
    )


def _profiles(job: AnalysisJob[Analysis]) -> tuple[Ints, dict[str, Profiles]]:
    rows = pooled(job.observations)
    sms, column = np.unique(rows["sm"], return_inverse=True)
    cycles = np.where(rows["status"] == 0, rows["cycles"] / rows["loads"], np.nan)
    profiles: dict[str, Profiles] = {BY_SLICE: {}, PLAIN: {}}
    for weighting, by_pattern in profiles.items():
        for pattern in PATTERNS:
            wanted = (rows["weighting"] == weighting) & (rows["pattern"] == pattern.name)
            if wanted.any():
                grid = np.full((rows["rep"].max() + 1, len(sms)), np.nan)
                grid[rows["rep"][wanted], column[wanted]] = cycles[wanted]
                by_pattern[pattern.name] = grid
    return sms, profiles


def _compare(job: AnalysisJob[Analysis], first: Floats, second: Floats) -> dict[str, Any]:
    r = mean_interval([correlation(a, b) for a, b in zip(first, second, strict=True)], -1, 1)
    means = mean_of_known(np.array([first, second]), axis=1)
    a, b = (values - values.mean() for values in means[:, np.isfinite(means).all(axis=0)])
    shuffles = job.rng("null").permuted(np.tile(b, (job.settings.shuffles, 1)), axis=1)
    null = shuffles @ a / (np.sqrt((a @ a) * (b @ b)) or np.nan)
    low, middle, high = np.quantile(null, [(1 - CONFIDENCE) / 2, 0.5, (1 + CONFIDENCE) / 2])
    difference = first - second
    return {
        "r": r.value,
        "low": r.low,
        "high": r.high,
        "null_r": middle,
        "null_low": low,
        "null_high": high,
        "rms_cycles": rms(difference - mean_of_known(difference, axis=1)[:, None]),
    }


def _worst(pairs: Rows) -> dict[str, Any]:
    """The pair with the lowest r. One whose r is unknown counts as lowest."""
    return pairs[int(np.argmin([pair["r"] for pair in pairs]))]
