"""The timed policies and examples of an observation, decoded."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Columns, Floats, select_rows
from l2atlas.experiments.makespan.rows import NANO
from l2atlas.models.statistics import Estimate, mean_interval
from l2atlas.sizes import MIB


@dataclass(frozen=True)
class Point:
    """One operation, occupancy and working set."""

    part: str
    op: str
    threads: int
    working_set: int
    tasks: int
    seconds: dict[str, Floats]  # For each variant, by trial.
    predicted_seconds: dict[str, float]

    def cut(self, variant: str, against: str = "equal") -> Estimate:
        """The share of the time saved. Trials are interleaved, so they are compared in pairs."""
        return mean_interval(1 - self.seconds[variant] / self.seconds[against], highest=1)

    def predicted_cut(self, variant: str) -> float:
        return 1 - self.predicted_seconds[variant] / self.predicted_seconds["equal"]

    @property
    def conditions(self) -> str:
        threads = f"{self.threads} thread{'s' * (self.threads > 1)} per SM"
        return f"{threads}, {self.working_set / MIB:.1f} MiB"


def points_of(columns: Columns, part: str) -> list[Point]:
    timed = select_rows(columns, (columns["part"] == part) & (columns["variant"] != "setup"))
    keys = [timed[name].tolist() for name in ("op", "threads", "bytes")]
    if part == "example":  # Its two versions each choose their own occupancy.
        mapped = {
            op: n for op, n, v in zip(*keys[:2], timed["variant"], strict=True) if v == "with_map"
        }
        keys[1] = [mapped[op] for op in keys[0]]
    points = []
    for key in sorted(set(zip(*keys, strict=True))):
        own = select_rows(timed, np.array([row == key for row in zip(*keys, strict=True)]))
        variants = {name: own["variant"] == name for name in sorted(set(own["variant"].tolist()))}
        seconds: dict[str, Floats] = {n: own["measured"][r] / NANO for n, r in variants.items()}
        predicted = {n: float(own["reference"][r][0]) / NANO for n, r in variants.items()}
        op, threads, size = key
        points.append(Point(part, op, threads, size, int(own["count"][0]), seconds, predicted))
    return points
