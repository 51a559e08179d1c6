"""Setting aside the few readings of a map that a disturbance hit, before they pass for slices."""

from dataclasses import dataclass, replace

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.latency_map import LatencyMap, median_of_known
from l2atlas.models.slices.clustering import SEED_LINES, cut_over_noise

# A reading is stray beyond both of these. On Hopper no clean one is a cycle from its slice's mean.
_STRAY_OVER_NOISE, _STRAY_CYCLES = 8.0, 1.0
# Lines that agree in all but this share of their cells lie in one slice, unless several of them
# differ alike in the second share or more. Two slices can differ in just the loads of one GPC.
_MOST_STRAY_CELLS, FEWEST_DIFFERING = 1 / 8, 0.05
_SPARED = 0.1  # Of those cells in the neighbouring lines.
_MANY = 0.001  # Of all readings.
FEWEST_CELLS = 4  # Of a line, for the others to outvote one.
_SAMPLE_LINES, _NOISE_LINES = 24, 256
_MOST_LONE_IN_A_ROW = 64  # Then the map has no slices to find, and the search would be quadratic.
_QUANTILE, _SIGMAS_AT_QUANTILE = 0.75, 1.15  # Of the absolute values of normal noise.


@dataclass(frozen=True)
class Strays:
    """What was set aside."""

    count: int = 0
    share: float = 0.0  # Of all readings.
    # Whether lines of one slice stray alike, as those of a further, very similar slice would.
    recurring: bool = False
    runs: int = 0  # Of cells in a row that stray in most launches.
    lines: int = 0  # Whole ones, of groups too small to be trusted.

    @property
    def many(self) -> bool:
        """So many that others are likely to have escaped."""
        return self.share > _MANY


def without_strays(latency: LatencyMap) -> tuple[LatencyMap, Strays]:
    """The map with its slice's median in place of each stray reading. Lines must be complete."""
    grids = list(latency.cycles.values())
    by_rep = np.concatenate(grids, axis=1).transpose(0, 2, 1)  # [rep, line, cell]
    profiles = np.ascontiguousarray(median_of_known(by_rep), np.float32)
    if len(profiles) < 2:
        return latency, Strays()
    labels, centres = _alike_lines(profiles)
    residuals = by_rep - centres[labels]
    shared = np.bincount(labels)[labels] > 1
    stray = np.zeros(by_rep.shape, np.bool_)
    for rep, own in enumerate(residuals):
        for cells in np.split(np.arange(own.shape[1]), len(grids)):
            own[:, cells], stray[rep][:, cells] = _beyond_noise(own[:, cells], shared)
    # Two readings that differ do not say which is wrong.
    stray &= shared[:, None] | (np.isfinite(by_rep).sum(axis=0) > 2)
    if not stray.any():
        return latency, Strays()
    mended = np.where(stray, by_rep - residuals, by_rep).transpose(0, 2, 1)
    cycles = dict(zip(latency.cycles, np.split(mended, len(grids), axis=1), strict=True))
    count, lasting = int(stray.sum()), (stray | np.isnan(by_rep)).all(axis=0)
    timed = np.isfinite(by_rep).sum(axis=0)
    runs = _count_runs(2 * stray.sum(axis=0) > timed)
    strays = Strays(count, count / int(timed.sum()), _recur(lasting, labels), runs)
    return replace(latency, cycles=cycles), strays


def _beyond_noise(residuals: Floats, shared: Mask) -> tuple[Floats, Mask]:
    """Of one launch and operation. What moves all of it alike is a drift, and stays as noise."""
    known = residuals[shared if shared.any() else slice(None)]
    known = known[:: -(-len(known) // _NOISE_LINES)]
    known = known[np.isfinite(known)]
    if not known.size:
        return residuals, np.zeros(residuals.shape, np.bool_)
    drift = np.median(known)
    noise = np.quantile(np.abs(known - drift), _QUANTILE) / _SIGMAS_AT_QUANTILE
    return residuals - drift, np.abs(residuals - drift) > _limit(noise)


def _limit(noise: float) -> float:
    return max(_STRAY_OVER_NOISE * noise, _STRAY_CYCLES)


def _alike_lines(profiles: Floats) -> tuple[Ints, Floats]:
    """Groups of lines that agree within the noise but for a few cells, and each group's median."""
    lines, cells = profiles.shape
    apart = _neighbour_distance(profiles)
    limit, cut = _limit(apart / np.sqrt(2)), cut_over_noise(cells) * apart
    allowed = max(1, int(cells * _MOST_STRAY_CELLS)) if cells >= FEWEST_CELLS else 0

    def near(centre: Floats, among: Ints) -> Ints:
        # Most lines are ruled out by the first few cells.
        first = slice(2 * allowed + 2)
        among = among[(np.abs(profiles[among, first] - centre[first]) > limit).sum(1) <= allowed]
        gaps = np.abs(profiles[among] - centre)
        far = gaps > limit
        squares = np.where(far, 0, gaps**2).sum(axis=1)
        return np.extract((far.sum(axis=1) <= allowed) & (squares <= cells * cut**2), among)

    labels, centres, lone = np.arange(lines), profiles.copy(), 0
    waiting = np.ones(lines, np.bool_)
    for leader in range(lines):
        if not waiting[leader]:
            continue
        # The leader may hold stray cells itself, so its group is gathered again around the median.
        # Lines that stood alone so far get another chance.
        free = np.flatnonzero(waiting | (np.bincount(labels, minlength=lines)[labels] == 1))
        members = near(profiles[leader], free)
        members = np.union1d(members, near(median_of_known(profiles[members]), free))
        labels[members], centres[leader] = leader, median_of_known(profiles[members])
        waiting[members] = False
        lone = lone + 1 if len(members) == 1 else 0
        if lone > _MOST_LONE_IN_A_ROW:
            break
    _part_twins(profiles, labels, centres, limit)
    return labels, centres


def _part_twins(profiles: Floats, labels: Ints, centres: Floats, limit: float) -> None:
    """Lines that leave their group in the same cells, by as much, get a group of their own.

    A disturbance can do that too, but it also hits the lines that were timed next to them.
    """
    far = np.abs(profiles - centres[labels]) > limit
    fewest = max(FEWEST_CELLS, FEWEST_DIFFERING * profiles.shape[1])
    odd = far.sum(axis=1) >= fewest / 2
    for group in np.flatnonzero(np.bincount(labels[odd]) > 1):
        lines = np.flatnonzero(odd & (labels == group))
        centre = median_of_known(profiles[lines])
        telling = np.abs(centre - centres[group]) > limit
        twins = lines[(np.abs(profiles[lines] - centre) > limit).sum(axis=1) < telling.sum() / 2]
        beside = np.setdiff1d(np.clip([twins - 1, twins + 1], 0, len(labels) - 1), twins)
        if telling.sum() < fewest or len(twins) < 2 or not len(beside):
            continue
        if far[np.ix_(beside, np.flatnonzero(telling))].mean() < _SPARED:
            # A group is named after one of its lines, and these names are free.
            name = twins[twins != group][0]
            labels[twins], centres[name] = name, centre


def _neighbour_distance(profiles: Floats) -> float:
    """The rms distance between two lines of a slice, as it would be without stray cells."""
    others = profiles[:: -(-len(profiles) // SEED_LINES)]
    spreads = []
    for line in range(0, len(others), -(-len(others) // _SAMPLE_LINES)):
        gaps = np.abs(others - others[line])
        distances = np.sqrt(gaps).sum(axis=1)  # The root keeps one huge cell from deciding.
        distances[line] = np.inf
        spreads.append(np.quantile(gaps[distances.argmin()], _QUANTILE) / _SIGMAS_AT_QUANTILE)
    return float(np.median(spreads))


def _count_runs(stray: Mask) -> int:
    """The lines and the SMs with three stray cells in a row: a map is timed in either order.

    Those that stray alike count once, since a further slice would do that too.
    """
    middles = (own[:, :-2] & own[:, 1:-1] & own[:, 2:] for own in (stray, stray.T))
    return sum(len({row.tobytes() for row in own[own.any(axis=1)]}) for own in middles)


def _recur(stray: Mask, labels: Ints) -> bool:
    """Whether two lines of a group stray in just the same cells, and in more than one."""
    several = stray.sum(axis=1) > 1
    patterns = np.column_stack([labels[several], stray[several]])
    return len(np.unique(patterns, axis=0)) < len(patterns)
