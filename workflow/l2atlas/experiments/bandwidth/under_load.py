"""Latency against offered load, and the load at which the idle map stops describing it."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats, select_rows
from l2atlas.experiments.bandwidth.rates import Rates
from l2atlas.experiments.findings import Findings, Quantity, Rows
from l2atlas.latency_map import OPERATIONS
from l2atlas.models.statistics import correlation

TRAFFIC = {"l2": "L2 hits", "dram": "DRAM reads"}


def load_findings(
    tests: dict[str, Rates], chains: Columns, facts: dict[str, Any], holds_within: float
) -> Findings:
    quantities, points = [], []
    for traffic in TRAFFIC:
        full, paced = tests.get(traffic), tests.get(f"under_{traffic}")
        for op in OPERATIONS:
            wanted = (chains["test"] == f"under_{traffic}") & (chains["op"] == op)
            curve = (
                _curve(select_rows(chains, wanted), full, paced, facts) if full and paced else []
            )
            limit = _first_crossing(curve, holds_within)
            quantities.append(Quantity(f"idle_map_limit_{op}_under_{traffic}", "fraction", limit))
            points += [{"traffic": traffic, "op": op} | point for point in curve]
    return Findings(
        quantities=quantities, exports={"latency_under_load": points}, model={"curves": points}
    )


def _curve(rows: Columns, full: Rates, paced: Rates, facts: dict[str, Any]) -> Rows:
    """The first point is the idle map: the same lines, timed with no reader at work."""
    keys = (rows["case"], rows["rep"], rows["sm"], rows["target"])
    axes, indices = zip(*(np.unique(key, return_inverse=True) for key in keys), strict=True)
    cycles = np.zeros([len(axis) for axis in axes])
    cycles[indices] = rows["cycles"] / rows["amount"]
    offered, _, sms, slices = axes
    partitions = np.array(facts["partition_of_sm"])[np.searchsorted(facts["sms"], sms)]
    near = partitions[:, None] == np.array(facts["partition_of_slice"])[slices]
    idle = cycles[0].mean(axis=0)
    return [
        {
            "offered_percent": percent,
            "gb_per_s": rate,
            "share_of_peak": rate / full.value,
            "near_cycles": loaded[:, near].mean(),
            "far_cycles": None if near.all() else loaded[:, ~near].mean(),
            "idle_map_error_cycles": _repeating_rms(loaded - idle),
            "idle_map_spread_cycles": idle.std(),
            "idle_map_r": correlation(loaded.mean(axis=0).ravel(), idle.ravel()),
        }
        for percent, rate, loaded in zip(offered, [0, *paced.by_case], cycles, strict=True)
    ]


def _repeating_rms(errors: Floats) -> float:
    """The rms of [rep, ...] errors. It uses products of different reps, in which noise cancels."""
    reps = len(errors)
    products = errors.sum(axis=0) ** 2 - (errors**2).sum(axis=0)
    return float(np.sqrt(max(products.mean() / (reps * (reps - 1)), 0)))


def _first_crossing(curve: Rows, holds_within: float) -> float | None:
    """The share of the peak at which the idle map's error first passes what is allowed."""
    allowed = holds_within * curve[0]["idle_map_spread_cycles"] if curve else 0
    errors = np.array([point["idle_map_error_cycles"] for point in curve])
    if not (errors > allowed).any():
        return None
    past = int(np.argmax(errors > allowed))
    shares = [point["share_of_peak"] for point in curve[past - 1 : past + 1]]
    return float(np.interp(allowed, errors[past - 1 : past + 1], shares))
