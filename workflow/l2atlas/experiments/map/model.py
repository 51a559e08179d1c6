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

    @classmethod
    def of(cls, die: Result) -> Self:
        saved = die.findings.model
        terms = saved["low_rank"]
        return cls(
            np.array(saved["sms"]),
            np.array(saved["partition_of_sm"]),
            np.array(saved["partition_of_slice"]),
            {op: np.array(cycles, float) for op, cycles in saved["cycles"].items()},
            LowRankModel(terms["mu"], *(np.array(terms[name], float) for name in "abuv")),
        )
