"""The TLB levels, from the number of lines at which translation starts to cost more."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob

_LEAST_STEP_CYCLES = 1.0
_TRIMMED = 0.01  # The share at each end of the loads, which holds the rare misses of L2.
_SAME_ONSET = 0.75  # Doubling the stride halves the onset or keeps it; this lies between.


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
    """Below an entry's size, twice the stride fills a TLB with half the lines. Above, as many."""
    floor = 0.0
    while onsets := {s: n for s, curve in curves.items() if (n := _onset(curve, floor))}:
        whole = [s for s in onsets if onsets.get(2 * s, 0) > _SAME_ONSET * onsets[s]]
        stride = min(whole, default=max(onsets))
        lines, cycles = curves[stride]
        past = float(np.median(cycles[(lines > onsets[stride]) & (lines <= 4 * onsets[stride])]))
        yield {
            "entries": onsets[stride] if whole else None,
            "entry_bytes": stride if whole else None,
            "reach_bytes": onsets[stride] * stride,
            "miss_cycles": past - floor,
        }
        # The next level must cost clearly more than this one's soft edge and noise.
        floor = past
        curves = {
            s: curve
            for s, curve in curves.items()
            if s >= stride and lines[-1] > 4 * onsets[stride]
        }


def _onset(curve: Curve, floor: float) -> int | None:
    """The most lines that cost no more than `floor`, if at least the last two counts do cost more."""
    cheap = np.flatnonzero(curve.cycles <= floor + _LEAST_STEP_CYCLES)
    return int(curve.lines[cheap[-1]]) if len(cheap) and cheap[-1] < len(curve.lines) - 2 else None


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
