"""Each point of the sweep, from its interleaved trials."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Columns, Floats, Mask, select_rows
from l2atlas.models.statistics import Estimate, mean_interval


@dataclass(frozen=True)
class SweepPoint:
    op: str
    batch: int
    table_size: float  # In L2s.
    seconds: dict[str, Floats]  # Of a call, by contender, in each trial.
    variants: dict[str, str]

    @property
    def uses_partitions(self) -> bool:
        return self.variants["ops"] == self.variants.get("partitioned")

    def mean(self, contender: str) -> float:
        return float(self.seconds[contender].mean()) if contender in self.seconds else np.nan

    def ratios(self, contender: str = "ops", against: str = "plain") -> Floats:
        """How many times as fast it was in each trial."""
        return self.seconds[against] / self.seconds.get(contender, np.nan)


def points_of(columns: Columns, chosen: Mask) -> list[SweepPoint]:
    timed = select_rows(columns, chosen)
    keys = zip(timed["op"], timed["batch"], timed["table_permille"], strict=True)
    rows_of: dict[tuple[str, int, int], dict[str, list[int]]] = {}
    for row, key in enumerate(keys):
        rows_of.setdefault(key, {}).setdefault(str(timed["contender"][row]), []).append(row)
    return [
        SweepPoint(
            str(op),
            int(batch),
            int(permille) / 1000,
            {name: timed["nanoseconds"][rows] / 1e9 for name, rows in contenders.items()},
            {name: str(timed["variant"][rows[0]]) for name, rows in contenders.items()},
        )
        for (op, batch, permille), contenders in sorted(rows_of.items())
    ]


def median_speedup(
    points: list[SweepPoint], contender: str = "ops", against: str = "plain"
) -> Estimate:
    """The median over the points is taken in each trial, and the interval is over the trials."""
    if not points:
        return Estimate(np.nan)
    ratios = [point.ratios(contender, against) for point in points]
    return mean_interval(np.median(ratios, axis=0))


def share_due_to_partitions(points: list[SweepPoint]) -> float:
    """Of the time saved against the library's op: the part that the best plain kernel leaves."""
    saved = sum(point.mean("library") - point.mean("ops") for point in points)
    by_map = sum(p.mean("plain") - p.mean("ops") for p in points if p.uses_partitions)
    return float(np.clip(by_map / saved, 0, 1)) if saved > 0 else np.nan
