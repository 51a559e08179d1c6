"""Latency against offered load, and the load at which the idle map stops describing it."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats, select_rows
from l2atlas.experiments.bandwidth.rates import Rates, rates_of
from l2atlas.experiments.findings import Findings, Quantity, Rows
from l2atlas.latency_map import OPERATIONS
from l2atlas.models.statistics import correlation

TRAFFIC = {"l2": "L2 hits", "dram": "DRAM reads"}


def load_findings(
    reads: Columns, chains: Columns, facts: dict[str, Any], holds_within: float
) -> Findings:
    quantities: list[Quantity] = []
    statements: list[str] = []
    exported: Rows = []
    for traffic, described in TRAFFIC.items():
        full, paced = rates_of(reads, traffic), rates_of(reads, f"under_{traffic}")
        limits: dict[str, float | None] = dict.fromkeys(OPERATIONS)
        if full and paced:
            under = select_rows(chains, chains["test"] == f"under_{traffic}")
            curves = {
                op: _curve(select_rows(under, under["op"] == op), full, paced, facts)
                for op in OPERATIONS
            }
            limits = {op: _first_crossing(curves[op], holds_within) for op in OPERATIONS}
            exported += [
                {"traffic": traffic, "op": op} | point for op in OPERATIONS for point in curves[op]
            ]
            reach = ", and ".join(_reach(op, curves[op], limits[op]) for op in OPERATIONS)
            statements.append(
                f"Under {described}, which peak at {full.typical.value:,.0f} GB/s, the idle map "
                f"{reach}. {_at_half_load(curves['load'])}"
            )
        quantities += [
            Quantity(f"idle_map_limit_{op}_under_{traffic}", "fraction", limit)
            for op, limit in limits.items()
        ]
    return Findings(
        quantities, statements, exports={"latency_under_load": exported}, model={"curves": exported}
    )


def _curve(rows: Columns, full: Rates, paced: Rates, facts: dict[str, Any]) -> Rows:
    """The first point is the idle map: the same lines, timed with no reader at work."""
    axes, places = zip(
        *(np.unique(rows[name], return_inverse=True) for name in ("case", "rep", "sm", "target")),
        strict=True,
    )
    cycles = np.zeros([len(axis) for axis in axes])
    cycles[places] = rows["cycles"] / rows["amount"]
    offered, _, sms, slices = axes
    partitions = np.array(facts["partition_of_sm"])[np.searchsorted(facts["sms"], sms)]
    near = partitions[:, None] == np.array(facts["partition_of_slice"])[slices]
    idle = cycles[0].mean(axis=0)
    return [
        {
            "offered_percent": percent,
            "gb_per_s": rate,
            "share_of_peak": rate / full.typical.value,
            "near_cycles": loaded[:, near].mean(),
            "far_cycles": None if near.all() else loaded[:, ~near].mean(),
            "idle_map_error_cycles": _repeating_rms(loaded - idle),
            "idle_map_spread_cycles": idle.std(),
            "idle_map_r": correlation(loaded.mean(axis=0).ravel(), idle.ravel()),
        }
        for percent, rate, loaded in zip(offered, [0, *paced.by_case], cycles, strict=True)
    ]


def _repeating_rms(errors: Floats) -> float:
    """Of [rep, ...] errors, from products of different reps: a short chain's noise drops out."""
    reps = len(errors)
    products = errors.sum(axis=0) ** 2 - (errors**2).sum(axis=0)
    return float(np.sqrt(max(products.mean() / (reps * (reps - 1)), 0)))


def _first_crossing(curve: Rows, holds_within: float) -> float | None:
    allowed = holds_within * curve[0]["idle_map_spread_cycles"]
    errors = np.array([point["idle_map_error_cycles"] for point in curve])
    if not (errors > allowed).any():
        return None
    past = int(np.argmax(errors > allowed))
    shares = [point["share_of_peak"] for point in curve[past - 1 : past + 1]]
    return float(np.interp(allowed, errors[past - 1 : past + 1], shares))


def _reach(op: str, curve: Rows, limit: float | None) -> str:
    least, most = (curve[place]["share_of_peak"] for place in (1, -1))
    if limit is None:
        return f"holds for {op}s at every share tried (up to {most:.0%} of that peak)"
    if limit < least:
        return f"fails for {op}s even at {least:.0%} of that peak"
    return f"holds for {op}s up to {limit:.0%} of that peak"


def _at_half_load(curve: Rows) -> str:
    idle, point = curve[0], min(curve[1:], key=lambda own: abs(own["share_of_peak"] - 0.5))
    cycles = " and ".join(
        f"{point[key]:.0f} cycles on a {home} line ({idle[key]:.0f} when idle)"
        for home in ("near", "far")
        if idle[key := f"{home}_cycles"] is not None
    )
    return f"At {point['share_of_peak']:.0%} of it, a load takes {cycles}."
