"""What does each level cost, and is shared memory faster than an L1 hit?"""

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.readings import Hits, Readings, Walks, without_outliers
from l2atlas.latency_map import mean_of_known

_ON_SM = {
    "shared": "Shared memory",
    "constant": "Constant cache",
    "l1": "L1",
    "read_only": "Read-only (ld.nc)",
    "texture": "Texture fetch",
}
_LEVELS = _ON_SM | {"l2_near": "Near L2", "l2_far_hit": "Far L2", "dram": "DRAM"}
_EQUAL = "no, equal"
_WARP = 32
_DRAM_TAIL = 5  # A refresh can make a load this many times slower. That is no outlier.
_PLATEAU = (1.3, 1.8)  # Footprints, over one partition's capacity, that fit in two.
_LEAST_CONFLICT_SLOWDOWN = 1.5  # A two-way bank conflict should give 2.


def latencies(
    sheet: Sheet, readings: Readings, hits: Hits, walks: Walks, equal_within: float
) -> None:
    by_round = {level: readings.cycles_per_load("chain", level) for level in _ON_SM}
    by_round |= _beyond_the_sm(readings, hits)
    cycles = {k: sheet.add_mean(f"{k}_latency", "cycles", v, lowest=0) for k, v in by_round.items()}

    # A pointer chase reports this as far L2: the mean of a cycle that overflows one partition.
    on_plateau = walks.between(*_PLATEAU) & ~hits.near.all()
    walked = walks.mean_cycles["cyclic"]
    plateau = mean_of_known(walked[:, on_plateau], axis=1) - walked[:, 0] + by_round["l2_near"]
    sheet.add_mean("l2_far_plateau_latency", "cycles", plateau)

    clock = readings.rows("clock", "ns")
    mhz = float(np.median(1e3 * clock["setting"] / clock["value"]))
    sheet.add("sm_clock", "MHz", mhz)
    sheet.model["ladder"] = [
        {"level": label, "cycles": round(cycles[key], 1), "ns": round(1e3 * cycles[key] / mhz, 1)}
        for key, label in _LEVELS.items()
        if np.isfinite(cycles[key])
    ]

    l1_hits = 2 * cycles["l1"] < cycles["l2_near"]
    ordered = l1_hits and 1.1 * cycles["l2_near"] < cycles["dram"]
    sheet.answer("ladder", True if ordered else None, cycles)
    control_held = l1_hits and _compare(cycles["read_only"], cycles["l1"], equal_within) == _EQUAL
    verdict = _compare(cycles["shared"], cycles["l1"], equal_within) if control_held else None
    sheet.answer("shared_latency", verdict, cycles)


def _beyond_the_sm(readings: Readings, hits: Hits) -> dict[str, Floats]:
    """Cycles by round, less the timer's overhead."""
    (steps,) = readings.settings("reference", "l2_chain")
    single, chain, home, cold = (
        readings.values("reference", case) for case in ("l2", "l2_chain", "home", "cold")
    )
    hit = without_outliers((chain - single) / (steps - 1))
    overhead = np.nanmedian(single - hit)
    cold = without_outliers(cold, _DRAM_TAIL)

    def by_round(windows: Floats, lines: Mask) -> Floats:
        return mean_of_known(np.where(lines, windows, np.nan), axis=1) - overhead

    far = ~hits.near
    far_hit = by_round(without_outliers(home, _DRAM_TAIL), far)
    # A far hit lies between a near one and DRAM. Otherwise the line was not where it was put.
    if far.any():
        near_hit, placed, missing = (np.nanmedian(times[far]) for times in (single, home, cold))
        if not 1.1 * near_hit < placed < 0.9 * missing:
            far_hit[:] = np.nan
    return {
        "l2_near": mean_of_known(hit, axis=1),
        "l2_far_hit": far_hit,
        "dram": by_round(cold, np.ones_like(far)),
        "dram_near": by_round(cold, hits.near),
        "dram_far": by_round(cold, far),
    }


def throughputs(sheet: Sheet, readings: Readings, equal_within: float) -> None:
    """Bytes per cycle and SM, at whichever width of load does better."""
    rates = {}
    for case in ("shared", "l1", "conflict"):
        by_width = [
            _WARP * width / readings.cycles_per_load("throughput", case, width)
            for width in readings.settings("throughput", case)
        ]
        by_round = by_width[np.nanmean(by_width, axis=1).argmax()]
        rates[case] = float(np.nanmean(by_round))
        if case != "conflict":
            sheet.add_mean(f"{case}_throughput", "bytes per cycle", by_round)
    control_held = rates["shared"] > _LEAST_CONFLICT_SLOWDOWN * rates["conflict"]
    verdict = _compare(1 / rates["shared"], 1 / rates["l1"], equal_within) if control_held else None
    sheet.answer("shared_throughput", verdict, rates)


def _compare(cost: float, l1_cost: float, equal_within: float) -> str:
    """The answer to whether a memory is cheaper than L1."""
    if abs(cost - l1_cost) <= equal_within * l1_cost:
        return _EQUAL
    return "yes" if cost < l1_cost else "no, slower"
