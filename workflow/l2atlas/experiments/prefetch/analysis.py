"""How far each modifier moves the knee, and how many bytes it fetches on a miss."""

import numpy as np

from l2atlas.arrays import Columns, Floats
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.prefetch.spec import BLOCK_BYTES, MODIFIERS
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.chase_results import first_knees, saved_curve
from l2atlas.latency_map import mean_of_known
from l2atlas.models.curves.sources import Source, sources
from l2atlas.models.statistics import Estimate, mean_interval
from l2atlas.observations.chases import good_rows
from l2atlas.observations.pooling import pooled
from l2atlas.sizes import SECTOR_BYTES

_ASKED = {modifier: int(modifier.removesuffix("B")) for modifier in MODIFIERS[1:]}


def analyse(job: AnalysisJob) -> Findings:
    columns = pooled(job.observations)
    settings = job.observations[0].provenance.settings
    rise, misses = settings["knee_rise"], settings["miss_offsets_bytes"]
    knees = {m: first_knees(columns, rise, series="curve", modifier=m) for m in MODIFIERS}
    # A rep chases the same chains with every modifier, so the reps are compared in pairs.
    shifts = {m: mean_interval(knees[m] / knees["none"] - 1) for m in MODIFIERS}
    hits = {
        (m, miss): _hit_shares(good_rows(columns, series="neighbour", modifier=m, miss_offset=miss))
        for m in MODIFIERS
        for miss in misses
    }
    fetched = {miss: {m: _fetched_bytes(hits[m, miss], miss) for m in MODIFIERS} for miss in misses}

    largest = _largest([shifts[m] for m in MODIFIERS[1:]])
    quantities = [Quantity("prefetch_knee_shift", "fraction", *largest)] + [
        Quantity("cold_miss_bytes" + ("" if m == "none" else f"_{m.lower()}"), "bytes", *size)
        for m, size in fetched[misses[0]].items()
    ]
    aligned = [sizes for miss, sizes in fetched.items() if miss % max(_ASKED.values()) == 0]
    at_each_offset = [sizes[MODIFIERS[-1]].value for sizes in fetched.values()]
    quantities += [
        Quantity("prefetch_followed", "fraction", *_followed(aligned)),
        Quantity("cold_miss_bytes_256b_least", "bytes", np.min(at_each_offset)),
    ]
    table = [
        {"modifier": m, "knee_bytes": mean_interval(knees[m]).value, "knee_shift": shifts[m].value}
        | {f"bytes_after_miss_at_{miss}": sizes[m].value for miss, sizes in fetched.items()}
        for m in MODIFIERS
    ]
    model = {
        "curves": {
            m: saved_curve(good_rows(columns, series="curve", modifier=m)) for m in MODIFIERS
        },
        "hit_shares": [mean_of_known(shares, axis=0).round(3) for shares in hits.values()],
        "miss_offsets": misses,
    }
    return Findings(quantities=quantities, tables={"modifiers": table}, model=model)


def _hit_shares(rows: Columns) -> Floats:
    """The share of loads that hit anywhere in L2, as [rep, sector of the block]."""
    shares = np.full((rows["rep"].max(initial=0) + 1, BLOCK_BYTES // SECTOR_BYTES), np.nan)
    if len(rows["rep"]):
        hit = sources(rows["cycles"], rows["home_cycles"]) != Source.DRAM
        for rep, offset in set(zip(rows["rep"], rows["offset"], strict=True)):
            loads = (rows["rep"] == rep) & (rows["offset"] == offset)
            shares[rep, offset // SECTOR_BYTES] = hit[loads].mean()
    return shares


def _fetched_bytes(shares: Floats, miss: int) -> Estimate:
    """A rep counts only if the sector that missed now hits, and some other sector does not."""
    present = shares > 0.5
    sound = present[:, miss // SECTOR_BYTES] & ~present.all(axis=1)
    sizes = np.sort(SECTOR_BYTES * present[sound].sum(axis=1)).tolist()
    return Estimate(sizes[len(sizes) // 2], sizes[0], sizes[-1]) if sizes else Estimate(np.nan)


def _followed(misses: list[dict[str, Estimate]]) -> Estimate:
    """The share of modifiers that bring in what they ask for, after each of these misses.

    A modifier that asks for no more than a plain load brings in anyway cannot show, and so does not
    count. The low end requires the size in every rep, and the high end in any.
    """
    if not np.isfinite([size.value for miss in misses for size in miss.values()]).all():
        return Estimate(np.nan)
    followed = []
    for modifier, asked in _ASKED.items():
        sizes = [miss[modifier] for miss in misses if miss["none"].value < asked]
        if sizes:
            value, low, high = np.array(sizes).T
            always, ever = (low == asked) & (high == asked), (low <= asked) & (asked <= high)
            followed.append([(value == asked).all(), always.all(), ever.all()])
    return Estimate(*np.mean(followed, axis=0)) if followed else Estimate(np.nan)


def _largest(shifts: list[Estimate]) -> Estimate:
    """The largest shift in either direction. It is unknown if any of the shifts is."""
    value, low, high = shifts[int(np.argmax([abs(shift.value) for shift in shifts]))]
    if low is None or high is None:
        return Estimate(abs(value))
    return Estimate(abs(value), max(low, -high, 0), max(high, -low))
