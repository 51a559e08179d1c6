"""Two models that name an SM from the latencies of its single loads, and see nothing else.

The two SMs of a TPC have the same mean latency to every line, but spread their loads around it
differently. Both models therefore compare distributions. Each probe has its clock fitted out.
"""

from l2atlas.models.identity.sm_by_histograms import HistogramClassifier
from l2atlas.models.identity.sm_by_slices import (
    UNSURE,
    AnyPagesClassifier,
    quarter_means,
    quarter_sums,
)

__all__ = ["UNSURE", "AnyPagesClassifier", "HistogramClassifier", "quarter_means", "quarter_sums"]
