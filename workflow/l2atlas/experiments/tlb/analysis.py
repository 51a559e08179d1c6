"""The TLB levels, from the number of lines at which translation starts to cost more."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob

_LEAST_STEP_CYCLES = 3.0  # A mean's noise is about half a cycle.
_TRIMMED = 0.01  # The share at each end of the loads, which holds the rare misses of L2.
_SAME_REACH = 1.5  # Doubling the stride keeps the reach or doubles it; this lies between.
_PAST_REACH = 1.1  # The spacing of the counts that the probe tries.


class Curve(NamedTuple):
    lines: Ints
    cycles: Floats


def analyse(job: AnalysisJob) -> Findings:
    observation = job.observations[0]
    curves = _curves(observation.columns)
    levels = [{"level": number} | level for number, level in enumerate(find_levels(curves), 1)]
    first = levels[0] if levels else {}
    return Findings(
        quantities=[
            Quantity("tlb_levels", "count", len(levels)),
            Quantity("tlb_entries", "count", first.get("entries")),
            Quantity("tlb_entry_bytes", "bytes", first.get("entry_bytes")),
            Quantity("tlb_miss_cycles", "cycles", first.get("miss_cycles")),
            Quantity("tlb_span_bytes", "bytes", observation.provenance.facts["span_bytes"]),
        ],
        tables={"levels": levels},
        model={"curves": {str(stride): curve._asdict() for stride, curve in curves.items()}},
    )


def find_levels(curves: dict[int, Curve]) -> Iterator[dict[str, Any]]:
    """Up to an entry's size, every stride finds the same reach. Larger ones skip memory."""
    floor = 0.0
    while reach := {s: n * s for s, curve in curves.items() if (n := _onset(curve, floor))}:
        stride = max(s for s in reach if reach[s] < _SAME_REACH * min(reach.values()))
        entries, (lines, cycles) = reach[stride] // stride, curves[stride]
        costs = cycles[(lines > entries) & (lines <= 4 * entries)]
        # Sets overflow one after another, so only twice the entries are sure to miss every time.
        cut_short = bool(lines[-1] < 2 * entries)
        past = float(costs[-1] if cut_short else np.median(costs))
        # The entries may be larger still, unless twice the stride was seen to reach further.
        wider = curves.get(2 * stride)
        known = wider is not None and wider.lines[-1] > entries / 2 * _PAST_REACH
        yield {
            "entries": entries if known else None,
            "entry_bytes": stride if known else None,
            "reach_bytes": reach[stride],
            "miss_cycles": past - floor,
            "may_cost_more": cut_short,
        }
        # The next level shows where every load already misses this one.
        floor = past
        curves = {s: c for s, c in curves.items() if s >= stride and c.lines[-1] > 4 * entries}


def _onset(curve: Curve, floor: float) -> int | None:
    """The most lines that cost no more than `floor`, if more lines were tried."""
    cheap = curve.lines[curve.cycles <= floor + _LEAST_STEP_CYCLES]
    return int(cheap[-1]) if len(cheap) and cheap[-1] < curve.lines[-1] else None


def _curves(columns: Columns) -> dict[int, Curve]:
    """For each stride, the trimmed mean of the first load's excess."""
    curves = {}
    for stride in np.unique(columns["stride"]).tolist():
        counts, means = np.unique(columns["lines"][columns["stride"] == stride]), []
        for count in counts:
            rows = (columns["stride"] == stride) & (columns["lines"] == count)
            excess = np.repeat(columns["excess"][rows], columns["loads"][rows])
            means.append(np.clip(excess, *np.quantile(excess, (_TRIMMED, 1 - _TRIMMED))).mean())
        curves[stride] = Curve(counts, np.array(means))
    return curves
