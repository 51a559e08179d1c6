"""Signs that a disturbance has made groups of lines that are no slices."""

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.latency_map import LatencyMap
from l2atlas.models.scheduling.rounds import ranks
from l2atlas.models.slices.clock_copies import has_clock_copy
from l2atlas.models.slices.clustering import CUT_OVER_NOISE, group_means
from l2atlas.models.slices.line_noise import repeat_distance
from l2atlas.models.slices.stray_cells import FEWEST_CELLS, FEWEST_DIFFERING, Strays
from l2atlas.models.statistics import distances_to_others, rms_distances

CLOCK_STEP = "disturbed: the groups change part-way, as when the clock steps during a map"
FALSE_ALARM = 1e-3
_MOST_STRAY_LINES = 3
_SUSPECT_SHARE = 0.15  # Chance of a group this small, below which it needs further evidence.
_IMPROBABLE = 0.02
# Slices that chance leaves with one line. Others then have none, so no bound fails.
_MANY_LONE = 10
_FAR_OVER_USUAL, _UNSTEADY_OVER_USUAL = 2.0, 3.0
_BEYOND_TWINS = 10.0  # Cycles. Two of Hopper's slices can differ by a mere constant, of up to 5.
_AGREES_OVER_NOISE = 2.0  # A cell of two groups agrees within this many times its noise.
_DIFFERING_IF_CROWDED = 0.6
_MOST_GROUPS = 1024  # To compare in pairs.
_CROSSING_SHARE = 0.25  # Of what chance would give.
_FEWEST_SMS_A_SIDE, _SPREAD_OF_SHIFT = 4, 0.1
_LINES_FOR_DIP = 512  # The search is quadratic.
# Hopper keeps the lines of 4 KiB within a few slices, so only many such blocks mix them all.
_BLOCK_BYTES, _MANY_BLOCKS = 4096, 48


def sign_of_disturbance(
    by_rep: Floats,
    profiles: Floats,
    labels: Ints,
    noise: float,
    latency: LatencyMap,
    strays: Strays,
) -> str | None:
    """From [rep, line, cell] readings and their means, with the lines in order of address."""
    sizes, centres = np.bincount(labels), group_means(profiles, labels)
    if len(sizes) > _MOST_GROUPS:
        return f"disturbed: {len(sizes)} groups of lines are more than any GPU has slices"
    # Many stray cells crowd some lines, which then leave their slice for a tiny group.
    crowded = strays.many and sizes.min() <= _MOST_STRAY_LINES
    if _differ_in_few_cells(centres, noise, _DIFFERING_IF_CROWDED if crowded else FEWEST_DIFFERING):
        return "disturbed: two groups of lines differ from only a few SMs, which slices do not"
    # A clock does not step at the same line in every launch, but a user may sort lines by slice.
    # Where many cells were mended, the launches no longer vouch for each other.
    if np.isfinite(by_rep).sum(axis=0).min() < 2 or strays.many:
        # A dip that recovers is one step, if the map is read round from where it starts.
        for start in {0, _start_of_dip(labels)}:
            order = np.roll(np.arange(len(labels)), -start)
            if _shifted_part_way(centres, labels[order], latency.addresses[order], noise):
                return CLOCK_STEP
        by_op = {op: group_means(latency.mean(op).T, labels) for op in latency.cycles}
        if any(_shifted_from_some_sm(own, noise) for own in by_op.values()):
            return CLOCK_STEP
        if has_clock_copy(by_op, sizes, noise):
            return "disturbed: one group of lines is another under a different clock"
    if _has_unsteady_group(by_rep, profiles, labels, noise):
        return "disturbed: all lines of one group differ from launch to launch"
    if _has_stray_group(by_rep, profiles, labels, noise):
        return "a group has too few lines for a slice, and may be disturbed lines"
    return None


def doubtful_lines(latency: LatencyMap, labels: Ints, noise: float) -> Mask:
    """The lines of all tiny groups, if one is far from every slice or like one made slower."""
    sizes = np.bincount(labels)
    chance = _chance_of_so_few(sizes)
    few = (sizes <= _MOST_STRAY_LINES) | (chance < _IMPROBABLE)
    tiny = few & (sizes <= max(np.median(sizes[labels]) // 3, 1))
    if not tiny.any() or (~tiny).sum() < 2 or len(sizes) > _MOST_GROUPS:
        return np.zeros(len(labels), np.bool_)
    by_op = [group_means(latency.mean(op).T, labels) for op in latency.cycles]
    nearest = distances_to_others(np.hstack(by_op))[:, ~tiny].min(axis=1)
    outlying = nearest > _FAR_OVER_USUAL * nearest[~tiny].max()
    alike = np.all([_same_shape(own, own[~tiny], noise) for own in by_op], axis=0)
    means = np.array([own.mean(axis=1) for own in by_op])
    slower = (means[:, :, None] - means[:, None, ~tiny]).max(axis=0) > _BEYOND_TWINS
    unconfirmed = (sizes == 1) & (latency.reps == 1) & (chance < _MANY_LONE)
    slowed = (alike & (slower | unconfirmed[:, None])).any(axis=1)
    doubtful = tiny | (few & slowed)
    return np.asarray((doubtful & np.any(tiny & (outlying | slowed)))[labels])


def come_in_a_run(doubtful: Mask) -> bool:
    """Whether the doubtful lines are neighbours more often than by chance.

    A brief change of clock leaves a small copy of each slice, and not all are tiny.
    """
    from scipy.special import pdtrc

    count, neighbours = doubtful.sum(), np.sum(doubtful[1:] & doubtful[:-1])
    by_chance = count * (count - 1) / len(doubtful)
    return bool(neighbours > 1 and pdtrc(neighbours - 1, by_chance) < FALSE_ALARM)


def _differ_in_few_cells(centres: Floats, noise: float, share: float) -> bool:
    few = max(share, 1.5 / centres.shape[1]) if centres.shape[1] >= FEWEST_CELLS else 0
    for index, centre in enumerate(centres[:-1]):
        gaps = np.abs(centres[index + 1 :] - centre)
        # Slices that are barely apart differ a little everywhere, and nowhere by much.
        large = np.maximum(_AGREES_OVER_NOISE * noise, np.sqrt(np.mean(gaps**2, axis=1)) / 2)
        differing = np.mean(gaps > large[:, None], axis=1)
        # Elsewhere a disturbed copy agrees with its slice; a neighbouring slice does not.
        suspects = gaps[(differing < few) & (gaps.max(axis=1) > 5 * noise)]
        if any(np.median(own) <= 5 * noise for own in suspects):
            return True
    return False


def _start_of_dip(labels: Ints) -> int:
    """Of the run of lines that shares the fewest groups with the rest, for its length."""
    stride = -(-len(labels) // _LINES_FOR_DIP)
    sample = labels[::stride]
    count = len(sample)
    pairs = np.pad((sample[:, None] == sample) ^ np.eye(count, dtype=np.bool_), (1, 0))
    pairs = pairs.cumsum(axis=0).cumsum(axis=1)
    first, stop = np.triu_indices(count, 1)
    within = pairs[stop, stop] - 2 * pairs[first, stop] + pairs[first, first]
    crossing = pairs[stop, -1] - pairs[first, -1] - within
    expected = pairs[-1, -1] * (stop - first) * (count - stop + first) / (count * (count - 1))
    return stride * int(first[np.argmax(np.sqrt(expected) - np.sqrt(crossing))])


def _shifted_part_way(centres: Floats, labels: Ints, addresses: Ints, noise: float) -> bool:
    """Whether the groups change at some address, to the same ones under another clock.

    The address hash deals lines evenly, so slices have lines on both sides of any address.
    """
    lines, sizes = len(labels), np.bincount(labels)
    seen = ranks(labels)
    crossing = np.cumsum(sizes[labels] - 1 - 2 * seen)[:-1]  # Pairs of a group that a cut parts.
    before = np.arange(1, lines)
    expected = np.sum(sizes * (sizes - 1)) * before * (lines - before) / (lines * (lines - 1))
    cut = 1 + int(np.argmax(np.sqrt(expected) - np.sqrt(crossing)))
    if crossing[cut - 1] > _CROSSING_SHARE * expected[cut - 1] or expected[cut - 1] < 10:
        return False
    blocks = min(len(np.unique(side // _BLOCK_BYTES)) for side in np.split(addresses, [cut]))
    if blocks >= _MANY_BLOCKS and crossing[cut - 1] < 0.05 * expected[cut - 1]:
        return True
    early = np.bincount(labels[:cut], minlength=len(sizes)) > sizes / 2
    fewer, more = sorted((centres[early], centres[~early]), key=len)
    return len(fewer) > 1 and _same_shape(fewer, more, noise).any(axis=1).mean() > 0.5


def _shifted_from_some_sm(centres: Floats, noise: float) -> bool:
    """Whether two groups differ by about one factor from some SM to another, and else agree.

    SMs take their turns in order, while those of one place on the die are numbered far apart.
    """
    for index, centre in enumerate(centres[:-1]):
        gaps = centres[index + 1 :] - centre
        differs = np.abs(gaps) > 2 * _AGREES_OVER_NOISE * noise
        fewer = np.minimum(differs.sum(axis=1), (~differs).sum(axis=1))
        one_run = (np.diff(differs).sum(axis=1) <= 2) & (fewer >= _FEWEST_SMS_A_SIDE)
        at_mean_latency = gaps[one_run] * centre.mean() / centre
        for own, where in zip(at_mean_latency, differs[one_run], strict=True):
            if own[where].std() < noise + _SPREAD_OF_SHIFT * abs(own[where].mean()):
                return True
    return False


def _has_unsteady_group(by_rep: Floats, profiles: Floats, labels: Ints, noise: float) -> bool:
    """Whether a group has no line that repeats about as well as is usual."""
    scatter = np.sqrt(np.nanmean((by_rep - profiles) ** 2, axis=(0, 2)))
    steady = scatter <= _UNSTEADY_OVER_USUAL * max(np.median(scatter), noise)
    return not np.bincount(labels, steady).all()


def _has_stray_group(by_rep: Floats, profiles: Floats, labels: Ints, noise: float) -> bool:
    """Whether a group is far below a slice's share of lines, with nothing else to vouch for it.

    One such group passes if it repeats as well as the others, and stands as far off as they do.
    """
    sizes = np.bincount(labels)
    chance = _chance_of_so_few(sizes)
    if np.count_nonzero((chance < FALSE_ALARM) & (sizes < np.median(sizes[labels]) / 4)) > 1:
        return True
    small = (chance < _SUSPECT_SHARE) & (sizes <= _MOST_STRAY_LINES)
    if not small.any():
        return False
    lines = small[labels]
    scatter = repeat_distance(by_rep[:, lines], profiles[lines])
    if scatter is None or (~small).sum() < 2:
        return bool(sizes.min() == 1)
    apart = distances_to_others(group_means(profiles, labels))
    crowded = apart[small].min() < 0.9 * apart[~small][:, ~small].min()
    return bool(crowded or scatter > CUT_OVER_NOISE * noise)


def _chance_of_so_few(sizes: Ints) -> Floats:
    """For each group, that an even hash leaves some slice with no more lines."""
    from scipy.special import bdtr

    return np.asarray(bdtr(sizes, sizes.sum(), 1 / len(sizes)) * len(sizes))


def _same_shape(first: Floats, second: Floats, noise: float) -> Mask:
    """[row of first, row of second]: whether a scale and an offset make one of the other."""
    spreads = [np.maximum(rows.std(axis=1, keepdims=True), noise) for rows in (first, second)]
    a, b = (
        (rows - rows.mean(axis=1, keepdims=True)) / spread
        for rows, spread in zip((first, second), spreads, strict=True)
    )
    return np.asarray(rms_distances(a, b) * spreads[0] <= CUT_OVER_NOISE * noise)
