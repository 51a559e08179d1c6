"""What the map's analysis saves of one die."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.findings import Result
from l2atlas.models.geometry.lowrank import LowRankModel


@dataclass(frozen=True)
class MapModel:
    sms: Ints
    partition_of_sm: Ints
    partition_of_slice: Ints
    cycles: dict[str, Floats]  # For each operation, [sm, slice].
    low_rank: LowRankModel  # Of the loads.
    # Models that were stored by earlier versions lack these two.
    noise: float | None = None  # Cycles rms between two lines of one slice.
    lines: int | None = None  # How many lines were timed.

    @classmethod
    def of(cls, die: Result) -> Self:
        saved = die.findings.model
        low_rank = saved["low_rank"]
        return cls(
            np.array(saved["sms"]),
            np.array(saved["partition_of_sm"]),
            np.array(saved["partition_of_slice"]),
            {op: np.array(cycles, float) for op, cycles in saved["cycles"].items()},
            LowRankModel(low_rank["mu"], *(np.array(low_rank[name], float) for name in "abuv")),
            saved.get("noise"),
            saved.get("lines"),
        )
