"""What a map says about its die, whatever its physical pages and its order of slices."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.latency_map import mean_of_known
from l2atlas.models.slices.slice_map import SliceMap

_DECIMALS = 3
# A table of slices does not say how many lines it came from. `quick` has about this many.
_LINES_PER_LISTED_SLICE = 8


@dataclass(frozen=True)
class Fingerprint:
    sms: Ints
    cycles: dict[str, Floats]  # For each operation, [sm, slice].
    lines: int  # The fewer, the likelier that the map missed a slice.
    noise: float  # Cycles rms between two measurements of one slice.
    resolved: bool  # Whether the count of slices is certain.
    launches: int = 1

    @classmethod
    def of(cls, die: SliceMap) -> Self:
        slices, lines = die.slices, len(die.lines.addresses)
        if slices.status == "unresolved":
            raise InputError(f"the map's slices are unresolved: {slices.reason}")
        if slices.count < 2:
            raise InputError("the map shows a single slice, which is too little to compare")
        return cls(
            sms=die.lines.sms,
            cycles={op: die.mean(op).round(_DECIMALS) for op in die.lines.cycles},
            lines=lines * (_LINES_PER_LISTED_SLICE if die.lines.one_line_per_slice else 1),
            noise=slices.noise,
            resolved=slices.status == "resolved",
            launches=die.lines.reps,
        )

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        cycles = {op: np.array(grid, float) for op, grid in plain["cycles"].items()}
        return cls(**{**plain, "sms": np.array(plain["sms"]), "cycles": cycles})

    @property
    def latency(self) -> Floats:
        """[sm, slice] of loads, or of atomics in a map that has no loads."""
        return self.cycles["load" if "load" in self.cycles else "atomic"]

    @property
    def slices(self) -> int:
        return int(self.latency.shape[1])

    def sm_means(self) -> Floats:
        return np.asarray(self.latency.mean(axis=1))

    def of_sms(self, sms: Ints) -> Self:
        rows = np.searchsorted(self.sms, sms)
        return replace(self, sms=sms, cycles={op: grid[rows] for op, grid in self.cycles.items()})


def without_clock(sm_means: Floats) -> Floats:
    """[..., sm] at mean 0 and spread 1. An SM with no good reading counts as average."""
    centred = np.nan_to_num(sm_means - mean_of_known(sm_means, axis=-1)[..., None])
    return np.asarray(centred / np.maximum(centred.std(axis=-1, keepdims=True), 1e-9))
