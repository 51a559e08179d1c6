"""The timed policies of an observation, grouped by the conditions that they ran under."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Columns, Floats
from l2atlas.experiments.makespan.rows import NANO, rows_where
from l2atlas.models.statistics import Estimate, mean_interval


@dataclass(frozen=True)
class Point:
    """One operation, occupancy and working set."""

    part: str
    op: str
    threads: int
    working_set: int
    tasks: int
    seconds: dict[str, Floats]  # For each policy, by trial.
    predicted_seconds: dict[str, float]

    def saving(self, policy: str, against: str = "equal") -> Estimate:
        """The share of the time saved. Trials are interleaved, so they are compared in pairs."""
        return mean_interval(1 - self.seconds[policy] / self.seconds[against], highest=1)


def points_of(columns: Columns, part: str) -> list[Point]:
    timed = rows_where(columns, part=part)
    conditions = zip(*(timed[name].tolist() for name in ("op", "threads", "bytes")), strict=True)
    points = []
    for op, threads, size in sorted(set(conditions)):
        rows = rows_where(timed, op=op, threads=threads, bytes=size)
        seconds: dict[str, Floats] = {}
        predicted = {}
        for policy in np.unique(rows["variant"]).tolist():
            trials = rows_where(rows, variant=policy)
            seconds[policy] = trials["measured"] / NANO
            predicted[policy] = float(trials["reference"][0]) / NANO
        points.append(Point(part, op, threads, size, int(rows["count"][0]), seconds, predicted))
    return points
