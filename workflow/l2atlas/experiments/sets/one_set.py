"""Scripts and random traces on single sets, which need no hash."""

from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns, Ints, padded_grid
from l2atlas.experiments.sets.bench import Bench, line_steps
from l2atlas.experiments.sets.eviction_sets import EvictionSets
from l2atlas.experiments.sets.spec import EXPERIMENT
from l2atlas.gpu.trace_player import DISCARD, LOAD, NOT_STORED, READ_BACK, STORE, steps
from l2atlas.models.cache.workloads import SECTOR_BYTES
from l2atlas.sizes import LINE_BYTES

# The share of loads, stores, atomics, `evict_first` and `evict_last`.
MIXES = {
    "loads": (1, 0, 0, 0, 0),
    "sectors": (1, 0, 0, 0, 0),
    "stores": (0.6, 0.3, 0.1, 0, 0),
    "evict_first": (0.7, 0, 0, 0.3, 0),
    "evict_last": (0.7, 0, 0, 0, 0.3),
    "all_ops": (0.4, 0.15, 0.15, 0.15, 0.15),
}
_ACCESSES = 2560
_SECTORS = LINE_BYTES // SECTOR_BYTES
_SETS = 5


class OneSet:
    """Works on a few sets of the first slice, from the first SM."""

    def __init__(self, found: EvictionSets, partners: Ints | None) -> None:
        self.bench: Bench = found.bench
        self.ways = found.ways
        near = self.bench.lines_of[0]
        labels = found.label(near)
        fullest = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")[:_SETS]
        self.near = [near[labels == number] for number in fullest]
        # Far lines whose copies go to the first of those sets, and the numbers of their homes.
        self.far = self.far_homes = np.zeros(0, np.int64)
        if partners is not None:
            far = self.bench.lines_of[int(np.argmax(partners == 0))]
            far = far[found.label(far, partners) == fullest[0]]
            homes = np.concatenate(
                [found.label(part) for part in np.array_split(far, len(far) // 4)]
            )
            self.far = far[homes >= 0]
            self.far_homes = 1 + np.unique(homes[homes >= 0], return_inverse=True)[1]

    def random_traces(self, rng: np.random.Generator) -> Iterator[Columns]:
        """`setting` is 0 for near lines only, and 1 with far lines among them."""
        for with_far in range(1 + bool(len(self.far))):
            near = self.near[0][: self.ways // 2 if with_far else self.ways * 3 // 2]
            far = slice(with_far * self.ways * 5 // 4)
            lines = np.concatenate([near, self.far[far]])
            homes = np.concatenate([0 * near, self.far_homes[far]])
            for name, shares in MIXES.items():
                picks = rng.integers(len(lines), size=_ACCESSES)
                ops = rng.choice(len(shares), _ACCESSES, p=shares)
                sectors = rng.integers(_SECTORS if name == "sectors" else 1, size=_ACCESSES)
                cycles = self.bench.play(steps(lines[picks] * _SECTORS + sectors, ops))
                yield rows(
                    "one_set",
                    case=name,
                    setting=with_far,
                    line=picks * _SECTORS + sectors,
                    home=homes[picks],
                    op=ops,
                    value=cycles,
                )

    def dirty_lines(self) -> Iterator[Columns]:
        """Whether a store reached DRAM after `setting` more to its set, or a discard lost it."""
        for later in range(self.ways):
            scripts = [
                line_steps(
                    np.r_[lines[: later + 1], lines[0], lines[0]],
                    np.r_[np.full(later + 1, STORE), DISCARD, READ_BACK],
                )
                for lines in self.near
            ]
            kept = self.bench.play(np.concatenate(scripts)).reshape(len(scripts), -1)[:, -1]
            yield rows("dirty", setting=later, value=kept != NOT_STORED)

    def survivors(self, lines: Ints, op: int) -> int:
        """How many of a full set of lines, loaded by `op`, outlast a stream through that set."""
        first, stream = lines[: self.ways], lines[self.ways :]
        trace = [line_steps(first, op), line_steps(stream), line_steps(first[::-1], LOAD)]
        cycles = self.bench.play(np.concatenate(trace))
        return int(np.sum(cycles[-self.ways :] < self.bench.hit_limit))


def rows(part: str, **values: object) -> Columns:
    return padded_grid(EXPERIMENT.columns, part=part, **values)
