"""A buffer whose lines have known slices, and the SMs that play accesses on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from l2atlas.arrays import Ints, Mask
from l2atlas.errors import NotSupportedError
from l2atlas.gpu.trace_player import ATOMIC, LOAD, TracePlayer, steps
from l2atlas.models.cache.levels import limit_between
from l2atlas.models.cache.workloads import SECTOR_BYTES
from l2atlas.sizes import LINE_BYTES

_REFERENCE_LINES = 2048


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
        """Cycles of loads from the first SM whose outcome is certain, by outcome."""
        count = min(_REFERENCE_LINES, self.search_lines // 256)
        lines = 2 * np.random.default_rng(0).choice(self.search_lines // 2, count, replace=False)
        # An atomic brings a line into its home only, so the load after it finds no copy.
        script = [(lines, LOAD), (lines, LOAD), (lines + 1, ATOMIC), (lines + 1, LOAD)]
        trace = np.concatenate([line_steps(*step) for step in script])
        cold, warm, _, at_home = self.play(trace).reshape(len(script), -1)
        far, next_far = self.partition_of_slice[self.slice_of_line[lines + np.c_[0:2]]] != 0
        return {
            "near_hit": warm[~far],
            "copy_hit": warm[far],
            "far_hit": at_home[next_far],
            "near_dram": cold[~far],
            "far_dram": cold[far],
        }

    @cached_property
    def hit_limit(self) -> float:
        """The cycles above which an access did not hit in the SM's partition."""
        hits, misses = (
            np.concatenate([self.reference[name] for name in names])
            for names in (("near_hit", "copy_hit"), ("far_hit", "near_dram"))
        )
        return limit_between(hits, misses)

    def play(self, trace: Ints, partition: int = 0) -> Ints:
        """On the partition's first SM."""
        return self.player.in_turn(self.sms[partition], [trace])

    def misses(self, slices: Sequence[int] | Ints, lists: Sequence[Ints]) -> list[Mask]:
        """Load each list of lines from an SM of its own, in the partition of its slice."""
        free = [list(sms[::-1]) for sms in self.sms]
        try:
            sms = [free[self.partition_of_slice[number]].pop() for number in slices]
        except IndexError:
            raise NotSupportedError("a partition has fewer SMs than slices") from None
        cycles = self.player.at_once(sms, [line_steps(lines) for lines in lists])
        return [each > self.hit_limit for each in cycles]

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
                rows += np.split(miss, np.cumsum([len(piece) for piece in each]))[2::2]
        return [np.array(rows) for rows in found]
