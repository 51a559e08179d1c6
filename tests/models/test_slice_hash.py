import json
from pathlib import Path

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.errors import InputError, NotSupportedError
from l2atlas.experiments.slice_hash.scoring import hits
from l2atlas.models.hashes.hash_fitting import fit_hash
from l2atlas.models.hashes.page_keys import MOST_LINES, NO_KEY, find_keys, key_without_names
from l2atlas.models.hashes.slice_hash import SliceHash, count_pairs
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.observations import store
from l2atlas.observations.maps import to_latency_map
from tests.planted_hash import planted_hash, scattered_pages, with_errors

PAGE = 1 << 18
HOPPER_PAGES = Path(__file__).with_name("hopper_pages.npz")


def keyed(known, labels, span=None):
    """The pages' keys, and how many lines of each were asked for."""
    asked = np.zeros(len(labels), int)
    span = span or range(0, labels.size * 128, 128)

    def label(addresses):
        assert span.start <= addresses.min() <= addresses.max() < span.stop
        np.add.at(asked, addresses // known.page_bytes, 1)
        return labels.ravel()[addresses // 128]

    return find_keys(known, span, label, np.random.default_rng(0)), asked


@pytest.fixture(scope="module")
def die():
    slice_of = planted_hash(7, 14, 5, 28)
    return slice_of, fit_hash(scattered_pages(slice_of, 32, PAGE, seed=1)).hash


@pytest.mark.parametrize(
    ("modulus", "shift", "parities", "slices"),
    [
        (1, 14, 5, 32),
        (3, 15, 5, 96),
        (6, 13, 4, 48),
        (7, 12, 3, 28),
        (11, 14, 6, 88),
        (23, 13, 4, 92),
    ],
)
def test_a_planted_hash_is_recovered_from_scattered_pages_with_wrong_labels(
    modulus, shift, parities, slices
):
    slice_of = planted_hash(modulus, shift, parities, slices, seed=slices)
    fit = fit_hash(with_errors(scattered_pages(slice_of, 32, PAGE, seed=1), 0.02))
    assert fit.hash.modulus == modulus
    assert fit.hash.table.size == modulus << parities
    assert fit.agreement == pytest.approx(0.98, abs=0.005)

    unseen = scattered_pages(slice_of, 50, PAGE, seed=2)
    keys, asked = keyed(fit.hash, with_errors(unseen, 0.01))
    assert np.array_equal(fit.hash.whole_pages(keys), unseen)
    assert asked.max() <= MOST_LINES


@pytest.mark.parametrize(
    ("model", "modulus", "slices", "partition_mask"),
    [("h100", 5, 80, 0xB3000), ("h200", 47, 94, 0xAB000)],
)
def test_hoppers_labels_give_even_shares_and_the_partition_mask(
    model, modulus, slices, partition_mask
):
    """Timed labels, errors included, of seven pages. The mask was measured on its own."""
    labels = np.load(HOPPER_PAGES)[model]
    known = fit_hash(labels[:-1]).hash
    assert (known.modulus, known.block_shift, known.slice_count) == (modulus, 17, slices)
    combinations = {0}
    for mask in known.masks:
        combinations |= {other ^ mask for other in combinations}
    assert partition_mask in combinations
    assert np.mean(known.whole_pages(keyed(known, labels[-1:])[0]) == labels[-1]) > 0.98


@pytest.mark.parametrize("model", ["h100", "h200"])
def test_one_dies_hash_explains_the_shipped_serial_maps_of_the_others(model):
    known = fit_hash(np.load(HOPPER_PAGES)[model]).hash
    maps = sorted(paths.SHIPPED.glob(f"{model}-*/default/map.*"))
    assert len(maps) >= 6
    for path in maps:
        die = reduce_to_slices(to_latency_map(store.read(path).columns))
        offsets, truth = die.lines.addresses % known.page_bytes, die.slices.of_line
        key = np.array(key_without_names(known, offsets, truth))
        assert hits(known.slices(key, offsets), truth).all()


def mixed(physical):
    return (physical.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) % 80


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        (np.random.default_rng(0).integers(80, size=(32, 2048)), "repeat in a cycle"),
        (np.random.default_rng(0).integers(2, size=(32, 2048)), "no hash"),
        (np.random.default_rng(0).integers(80, size=(32, 512)).repeat(4, axis=1), "no hash"),
        (scattered_pages(mixed, 32, PAGE, seed=0).astype(int), "no hash"),
        (with_errors(scattered_pages(planted_hash(3, 14, 5, 96), 32, PAGE, 0), 0.06), "closest"),
        # Beyond the form: three of its parities take no bit from within a block.
        (scattered_pages(planted_hash(5, 10, 5, 40), 32, PAGE, seed=0), "no hash"),
        (np.zeros((32, 2048), int), "no slices"),
    ],
)
def test_labels_without_such_a_hash_yield_none(labels, reason):
    with pytest.raises(NotSupportedError, match=reason):
        fit_hash(labels)


def test_pages_of_another_hash_get_no_key(die):
    slice_of, known = die
    labels = scattered_pages(slice_of, 8, PAGE, seed=2)
    labels[3] = scattered_pages(planted_hash(7, 14, 5, 28, seed=9), 1, PAGE, seed=2)
    labels[5, 1024:] = labels[6, 1024:]  # Made of smaller physical pages.
    assert np.flatnonzero(keyed(known, labels)[0] == NO_KEY).tolist() == [3, 5]


@pytest.mark.parametrize(("first", "end"), [(2047, 4097), (700, 5000), (0, 6144), (2000, 4200)])
def test_pages_that_a_span_covers_in_part_are_timed_only_there(die, first, end):
    slice_of, known = die
    labels = scattered_pages(slice_of, 3, PAGE, seed=2)
    keys, _ = keyed(known, labels, range(first * 128, end * 128, 128))
    assert np.array_equal(known.whole_pages(keys).ravel()[first:end], labels.ravel()[first:end])


def test_a_key_is_found_whatever_the_slices_are_called(die):
    slice_of, known = die
    rng = np.random.default_rng(0)
    labels = rng.permutation(28)[scattered_pages(slice_of, 1, PAGE, seed=2)[0]]
    lines = rng.permutation(len(labels))[:300]
    key = key_without_names(known, lines * 128, labels[lines])
    pairs = count_pairs(known.whole_pages(np.array([key])), labels, (28, 28))
    assert np.count_nonzero(pairs) == 28


def test_the_plain_form_follows_the_documented_equations(die):
    _, known = die
    plain = json.loads(json.dumps(known.to_plain()))
    rotation, flip = 4, 21
    offsets = np.arange(0, PAGE, 128 * 7)
    by_hand = []
    for offset in offsets.tolist():
        row = (rotation + (offset >> plain["block_shift"])) % plain["modulus"]
        bits = [(offset & mask).bit_count() % 2 << i for i, mask in enumerate(plain["masks"])]
        by_hand.append(plain["table"][row][flip ^ sum(bits)])
    again, key = SliceHash.from_plain(plain), rotation * known.columns + flip
    assert again.slices(np.array(key), offsets).tolist() == by_hand
    assert again.under_every_key(offsets)[:, key].tolist() == by_hand


@pytest.mark.parametrize(
    "damage",
    [
        {"table": [[1, 2], [3]]},
        {"table": None},
        {"modulus": 8},
        {"masks": [1]},
        {"block_shift": -1},
    ],
)
def test_damaged_plain_data_is_refused(die, damage):
    with pytest.raises(InputError, match="not a slice hash"):
        SliceHash.from_plain(die[1].to_plain() | damage)
