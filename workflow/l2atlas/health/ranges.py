"""The normal range of each figure among some reference cards, and the figures outside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from l2atlas.health.cards import Figures

_SPREADS = 3 * 1.4826  # Three standard deviations, in median absolute deviations.


@dataclass(frozen=True)
class Figure:
    kind: str
    words: str
    # The range is at least this share to each side, since a few dies understate a model's spread.
    margin: float = 0


FIGURES = {
    "sms": Figure("sms", "the number of SMs is {:.0f}"),
    "slices": Figure("slices", "the number of slices is {:.0f}"),
    "partitions": Figure("partitions", "the number of partitions is {:.0f}"),
    "l2_bytes": Figure("l2_size", "L2 has {:.0f} bytes"),
    "sm_mhz": Figure("clock", "the SM clock is {:.0f} MHz", 0.05),
    "load_mean": Figure("latency", "a load takes {:.0f} cycles", 0.03),
    "slowest_slice_cycles": Figure("slow_slice", "the slowest slice takes {:.0f} cycles", 0.03),
    "slowest_sm_cycles": Figure("slow_sm", "the slowest SM takes {:.0f} cycles", 0.03),
    "bandwidth_l2": Figure("bandwidth", "L2 delivers {:.0f} GB/s", 0.1),
    "bandwidth_dram": Figure("bandwidth", "DRAM delivers {:.0f} GB/s", 0.1),
}
_COUNTS = [name for name, figure in FIGURES.items() if not figure.margin]
_LATENCIES = ("load_mean", "slowest_slice_cycles", "slowest_sm_cycles")


def abnormal(figures: Figures, references: Sequence[Figures]) -> Iterator[tuple[str, float]]:
    """Each count that differs and each speed that is worse, with the references' median."""
    clocks = [reference["sm_mhz"] for reference in references if "sm_mhz" in reference]
    # A faster SM clock counts more cycles for the same time, which is no fault.
    speedup = max(1, figures["sm_mhz"] / np.median(clocks)) if clocks and "sm_mhz" in figures else 1
    for name, figure in FIGURES.items():
        known = np.array([reference[name] for reference in references if name in reference])
        if name not in figures or not len(known):
            continue
        typical = float(np.median(known))
        allowed = max(_SPREADS * np.median(np.abs(known - typical)), figure.margin * typical)
        if name in _COUNTS:
            excess = abs(figures[name] - typical)
        elif name in _LATENCIES:
            excess = figures[name] / speedup - typical
        else:
            excess = typical - figures[name]
        if excess > allowed:
            yield name, typical
