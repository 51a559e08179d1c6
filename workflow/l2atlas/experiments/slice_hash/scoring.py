"""What the hash says of the test lines, against what serial turns say."""

import numpy as np

from l2atlas.arrays import Ints, Mask
from l2atlas.models.hashes.page_keys import lines_explained
from l2atlas.models.hashes.slice_hash import SliceHash, count_pairs
from l2atlas.models.slices.slice_map import SliceMap


def serial_slices(swept: SliceMap, again: SliceMap) -> Ints:
    """The slice of each swept line. Two groups are one if their lines agreed when timed again."""
    groups = swept.slices.of_line.copy()
    repeated = np.isin(again.lines.addresses, swept.lines.addresses)
    places = np.searchsorted(swept.lines.addresses, again.lines.addresses[repeated])
    for agreeing in range(again.slices.count):
        joined = groups[places[again.slices.of_line[repeated] == agreeing]]
        groups[np.isin(groups, joined)] = joined[:1]
    return np.asarray(np.unique(groups, return_inverse=True)[1])


def predict(fitted: SliceHash, timed: Ints, labels: Ints, wanted: Ints) -> Ints:
    """The slices at the `wanted` offsets, with each page's key from the labels of those `timed`."""
    page_of_timed, offsets = np.divmod(timed, fitted.page_bytes)
    page_of_wanted, keys = wanted // fitted.page_bytes, np.zeros(len(wanted), np.int64)
    for page in np.unique(page_of_wanted):
        on_page = page_of_timed == page
        explained = lines_explained(fitted.under_every_key(offsets[on_page]), labels[on_page])
        keys[page_of_wanted == page] = explained.argmax()
    return fitted.slices(keys, wanted % fitted.page_bytes)


def hits(predicted: Ints, truth: Ints) -> Mask:
    """Which lines are predicted rightly, once the two numberings of slices are paired one to one.

    Joining two slices, or splitting one, thus counts as an error.
    """
    from scipy.optimize import linear_sum_assignment

    pairs = count_pairs(predicted, truth, (int(predicted.max()) + 1, int(truth.max()) + 1))
    paired = np.zeros(pairs.shape, np.bool_)
    paired[linear_sum_assignment(pairs, maximize=True)] = True
    return np.asarray(paired[predicted, truth])
