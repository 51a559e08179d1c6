"""What a map says about its die, with the physical pages, the process and the slice order gone."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import InputError
from l2atlas.latency_map import mean_of_known
from l2atlas.models.slices.slice_map import SliceMap

_MAX_LONE_LINES = 0.5  # Share of the lines that are alone in their slice.
_DECIMALS = 3
# A table of slices does not say how many lines it came from. `quick` has about this many.
_LINES_PER_LISTED_SLICE = 8


def without_clock(sm_means: Floats) -> Floats:
    """[..., sm] at mean 0 and spread 1. An SM whose turn stayed bad counts as average."""
    centred = np.nan_to_num(sm_means - mean_of_known(sm_means, axis=-1)[..., None])
    return np.asarray(centred / np.maximum(centred.std(axis=-1, keepdims=True), 1e-9))


def unsound(die: SliceMap) -> InputError:
    return InputError(f"the map is unsound, and cannot be compared ({die.slices.reason})")


@dataclass(frozen=True)
class Fingerprint:
    sms: Ints
    cycles: dict[str, Floats]  # Per operation, [sm, slice].
    lines: int  # The fewer, the likelier that the map missed a slice.
    noise: float  # Cycles rms between two measurements of one slice.
    resolved: bool  # False if the noise may have merged slices.
    lines_set_aside: int = 0  # Each may have been the only line of its slice.

    @classmethod
    def of(cls, die: SliceMap) -> Self:
        slices, lines = die.slices, len(die.lines.addresses)
        lone_lines = np.count_nonzero(np.bincount(slices.of_line) == 1)
        # Cells that stray alike are also what a clock step in the middle of one SM's turn leaves.
        if slices.disturbed or slices.strays.recurring:
            raise unsound(die)
        too_sparse = lone_lines > _MAX_LONE_LINES * lines and not die.lines.one_line_per_slice
        if slices.count < 2 or too_sparse:
            raise InputError(
                "the map shows too little of its slices to compare it: it needs several lines "
                "in each, and less noise than tells them apart"
            )
        return cls(
            sms=die.lines.sms,
            cycles={op: die.mean(op).round(_DECIMALS) for op in die.lines.cycles},
            lines=lines * (_LINES_PER_LISTED_SLICE if die.lines.one_line_per_slice else 1),
            noise=slices.noise,
            resolved=slices.status != "unresolved",
            lines_set_aside=slices.strays.lines,
        )

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        cycles = {op: np.array(grid, float) for op, grid in plain["cycles"].items()}
        return cls(**{**plain, "sms": np.array(plain["sms"]), "cycles": cycles})

    @property
    def slices(self) -> int:
        return int(self.cycles["load"].shape[1])

    def without(self, sm: int) -> Self:
        kept = self.sms != sm
        cycles = {op: grid[kept] for op, grid in self.cycles.items()}
        return replace(self, sms=self.sms[kept], cycles=cycles)

    def sm_means(self) -> Floats:
        """Mean load latency, with slices weighted equally."""
        return np.asarray(self.cycles["load"].mean(axis=1))

    def profiles(self, op: str, sms: Ints) -> Floats:
        """[slice, sm] for these SMs."""
        return self.cycles[op][np.searchsorted(self.sms, sms)].T
