"""A buffer whose lines have known slices, and the SMs that play accesses on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from l2atlas.arrays import Ints, Mask
from l2atlas.errors import NotSupportedError
from l2atlas.gpu.trace_player import ATOMIC, EVICT_FIRST, EVICT_LAST, LOAD, TracePlayer, steps
from l2atlas.models.cache.levels import limit_between
from l2atlas.models.cache.workloads import OPS, SECTOR_BYTES
from l2atlas.sizes import LINE_BYTES

# Even on an idle GPU, bursts of traffic that is not ours evict a line here and there.
LAUNCHES = 5

_REFERENCE_LINES = 2048


def split_like(values: NDArray[Any], pieces: Sequence[Ints]) -> list[NDArray[Any]]:
    return np.split(values, np.cumsum([len(piece) for piece in pieces])[:-1])


def line_steps(lines: Ints, actions: Ints | int = LOAD) -> Ints:
    return steps(np.asarray(lines) * (LINE_BYTES // SECTOR_BYTES), actions)


@dataclass(frozen=True)
class Bench:
    player: TracePlayer  # Its unit is a sector.
    slice_of_line: Ints
    search_lines: int  # The first lines of the buffer, among which eviction sets are found.
    partition_of_slice: Ints
    sms: list[Ints]  # Of each partition.

    @cached_property
    def lines_of(self) -> list[Ints]:
        """The search lines of each slice, in address order."""
        slices = self.slice_of_line[: self.search_lines]
        return np.split(np.argsort(slices, kind="stable"), np.cumsum(np.bincount(slices))[:-1])

    @cached_property
    def reference(self) -> dict[str, Ints]:
        """Cycles from the first SM: of loads by outcome, and of near hits by each other op."""
        count = min(_REFERENCE_LINES, self.search_lines // 256)
        lines, others = np.random.default_rng(0).choice(
            self.search_lines, (2, count), replace=False
        )
        far, others_far = (
            self.partition_of_slice[self.slice_of_line[np.array([lines, others])]] != 0
        )
        others, near = others[others_far], lines[~far]
        script = {
            "brought home": line_steps(others),  # By an SM of the other partition.
            "far_hit": line_steps(others),
            "cold": line_steps(lines),
            "warm": line_steps(lines),
        } | {OPS[op]: line_steps(near, op) for op in (EVICT_FIRST, EVICT_LAST, ATOMIC)}
        first, *rest = script.values()
        cycles = self.player.play(
            [self.sms[-1][1], self.sms[0][0]],
            [first, np.concatenate(rest)],
            np.array([0, bool(len(first))]),
        )
        found = dict(zip(script, split_like(cycles, list(script.values())), strict=True))
        cold, warm, _ = (found.pop(name) for name in ("cold", "warm", "brought home"))
        found |= {"near_hit": warm[~far], "copy_hit": warm[far]}
        return found | {"near_dram": cold[~far], "far_dram": cold[far]}

    @cached_property
    def hit_limit(self) -> float:
        """The cycles above which an access did not hit in the SM's partition."""
        hits, misses = (
            np.concatenate([self.reference[name] for name in names])
            for names in (("near_hit", "copy_hit"), ("far_hit", "near_dram"))
        )
        return limit_between(hits, misses)

    def play(self, trace: Ints) -> Ints:
        """The median over launches on the first SM."""
        launches = [self.player.play(self.sms[0], [trace]) for _ in range(LAUNCHES)]
        return np.asarray(np.median(launches, axis=0), np.int64)

    def misses(self, slices: Sequence[int] | Ints, lists: Sequence[Ints]) -> list[Mask]:
        """Load each list of lines from an SM of its own, in the partition of its slice."""
        free = [list(sms[::-1]) for sms in self.sms]
        try:
            sms = [free[self.partition_of_slice[number]].pop() for number in slices]
        except IndexError:
            raise NotSupportedError("a partition has fewer SMs than slices") from None
        cycles = self.player.play(sms, [line_steps(lines) for lines in lists])
        return split_like(cycles > self.hit_limit, lists)

    def misses_in_rounds(
        self, slices: Ints, kept: Sequence[Ints], rounds: Sequence[Sequence[Ints]]
    ) -> list[Mask]:
        """Load `kept`, and in each round load other lines and then time `kept` again.

        The arguments have an item for each slice, and so has the result: [round, kept line].
        """
        longest = max(
            len(a) + len(b) for a, others in zip(kept, rounds, strict=True) for b in others
        )
        per_launch = max(1, (self.player.steps_per_sm - max(map(len, kept))) // max(longest, 1))
        found: list[list[Mask]] = [[] for _ in slices]
        for first in range(0, len(rounds[0]), per_launch):
            pieces = [
                [
                    lines,
                    *(
                        piece
                        for other in others[first : first + per_launch]
                        for piece in (other, lines)
                    ),
                ]
                for lines, others in zip(kept, rounds, strict=True)
            ]
            missed = self.misses(slices, [np.concatenate(each) for each in pieces])
            for rows, each, miss in zip(found, pieces, missed, strict=True):
                rows += split_like(miss, each)[2::2]
        return [np.array(rows) for rows in found]
