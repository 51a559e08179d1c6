"""From stored rows to features and labels. %smid goes into the labels alone."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, select_rows
from l2atlas.models.clustering import group_means

# Of all single loads, this share at either end falls into the outer bins.
_OUTLIERS = 1e-4


@dataclass(frozen=True)
class Probes:
    """One probe is one SM's turn at every line, in one shot."""

    sms: Ints  # The label of each.
    values: Floats  # [probe, line, bin]
    loads: int  # Of each line.

    def mean_by_sm(self) -> tuple[Ints, Floats]:
        sms, labels = np.unique(self.sms, return_inverse=True)
        means = group_means(self.values.reshape(len(labels), -1), labels)
        return sms, means.reshape(len(sms), *self.values.shape[1:])


def rows_of(columns: Columns, part: str, kind: str) -> Columns:
    return select_rows(columns, (columns["part"] == part) & (columns["kind"] == kind))


def bin_range(rows: Columns) -> tuple[int, int]:
    """The first and last latency that histograms need a bin for."""
    ends = np.quantile(
        rows["bin"], [_OUTLIERS, 1 - _OUTLIERS], weights=rows["value"], method="inverted_cdf"
    )
    return int(ends[0]) - 1, int(ends[1]) + 1


def by_loads(rows: Columns, bins: tuple[int, int] = (0, 0)) -> list[Probes]:
    """The complete probes of each length, shortest first."""
    return [
        _probes(select_rows(rows, rows["loads"] == loads), bins)
        for loads in np.unique(rows["loads"])
    ]


def _probes(rows: Columns, bins: tuple[int, int]) -> Probes:
    sm_limit = rows["sm"].max() + 1
    keys, probe = np.unique(rows["shot"] * sm_limit + rows["sm"], return_inverse=True)
    line = np.zeros_like(probe)
    for shot in np.unique(rows["shot"]):  # Shots need not share their lines.
        own = rows["shot"] == shot
        line[own] = np.unique(rows["address"][own], return_inverse=True)[1]
    values = np.zeros((len(keys), line.max() + 1, bins[1] - bins[0] + 1))
    np.add.at(values, (probe, line, np.clip(rows["bin"], *bins) - bins[0]), rows["value"])
    complete = values.any(axis=-1).all(axis=-1)
    return Probes(keys[complete] % sm_limit, values[complete], int(rows["loads"][0]))
