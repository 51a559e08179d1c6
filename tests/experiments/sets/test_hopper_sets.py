"""The fit and the rules, on small cuts of what real GPUs did."""

from pathlib import Path

import numpy as np
import pytest

from l2atlas.errors import NotSupportedError
from l2atlas.experiments.sets.rules import simulate_as_played
from l2atlas.gpu import trace_player
from l2atlas.models.cache import workloads
from l2atlas.models.cache.address_map import AddressMap, Places
from l2atlas.models.cache.levels import DRAM, levels_of
from l2atlas.models.cache.set_fitting import fit_set_hash
from l2atlas.models.cache.set_hash import UNKNOWN, Layout
from l2atlas.models.cache.simulator import Rules, simulate
from l2atlas.models.cache.workloads import ATOMIC, STORE, Trace
from l2atlas.models.hashes.slice_hash import SliceHash

HERE = Path(__file__).parent
PAGE_LINES, TRAINING_PAGES = 16384, 32


def labelled_slice(model):
    """Slice 0 of 32 consecutive pages and of 16 far from them: its homes, and the copies in it."""
    saved = np.load(HERE / "hopper_set_labels.npz")
    masks, table, keys = (saved[f"{model}_{name}"] for name in ("masks", "table", "keys"))
    slices = SliceHash(PAGE_LINES * 128, 17, tuple(masks.tolist()), table.astype(np.uint16))
    slice_of_line, partner = slices.whole_pages(keys).ravel(), np.arange(slices.slice_count)
    partner[saved[f"{model}_partner"]] = 0
    labels = np.full((2, len(slice_of_line)), UNKNOWN)
    labels[0, slice_of_line == 0] = saved[f"{model}_homes"]
    labels[1, slice_of_line == saved[f"{model}_partner"]] = saved[f"{model}_copies"]
    return Layout(slices, 320), keys, labels, partner


def fitted(layout, keys, labels, partner):
    training = labels[:, : TRAINING_PAGES * PAGE_LINES]
    return fit_set_hash(layout, keys[:TRAINING_PAGES], training, partner)


@pytest.mark.parametrize(("model", "rows", "span"), [("h100", 20, 256), ("h200", 47, 512)])
def test_the_hash_gives_every_set_of_unseen_pages(model, rows, span):
    layout, keys, labels, partner = labelled_slice(model)
    fit = fitted(layout, keys, labels, partner)
    assert (layout.rows, layout.span, layout.page_chunks) == (rows, span, 2)
    key_lines = np.flatnonzero(labels[0] != UNKNOWN)[::3]
    page_keys, _ = fit.hash.find_keys(keys, key_lines * 128, fit.names[0, labels[0, key_lines]])
    address_map = AddressMap(fit.hash, page_keys, 0 * partner, partner)
    address_map = AddressMap.from_plain(address_map.to_plain())
    for level, measured in enumerate(labels):
        lines = np.setdiff1d(np.flatnonzero(measured != UNKNOWN), key_lines)
        lines = lines[lines >= TRAINING_PAGES * PAGE_LINES]
        assert len(lines) > 1000
        assert np.array_equal(
            address_map.places(lines * 128)[1 + level], fit.names[0, measured[lines]]
        )


def test_random_labels_have_no_hash():
    layout, keys, labels, partner = labelled_slice("h200")
    known = labels != UNKNOWN
    labels[known] = np.random.default_rng(0).integers(320, size=known.sum())
    with pytest.raises(NotSupportedError, match="no parities"):
        fitted(layout, keys, labels, partner)


def agreements(rules):
    """For each trace on one set of an H100 and its partner: whether it writes, and the score."""
    saved = np.load(HERE / "h100_one_set.npz")
    prefix = "reference_"
    reference = {
        name.removeprefix(prefix): saved[name] for name in saved if name.startswith(prefix)
    }
    columns = (saved[name].astype(int) for name in ("line", "sec", "op", "home", "side", "cycles"))
    for lines, sectors, ops, homes, sides, cycles in zip(*columns, strict=True):
        trace = Trace(lines * 128 + sectors * 32, ops, sides)
        levels = simulate_as_played(rules, trace, Places.without_directory(homes, homes, 1 - homes))
        right = levels == levels_of(cycles, ops, homes != sides, reference)
        yield np.isin(ops, (STORE, ATOMIC)).any(), right[ops != STORE].mean()


def test_the_rules_predict_every_load_and_nearly_all_among_writes():
    scores = list(agreements(Rules(16, "lru", 7, 3, 64)))
    assert min(score for writes, score in scores if not writes) == 1
    assert np.mean([score for writes, score in scores if writes]) > 0.998


@pytest.mark.parametrize(
    "rules",
    [
        Rules(15, "lru", 7, 3, 64),
        Rules(16, "fifo", 7, 3, 64),
        Rules(16, "tree_plru", 7, 3, 64),
        Rules(16, "lru", 7, 2, 64),
        Rules(16, "lru", 7, 3, 32),
    ],
)
def test_other_rules_do_not(rules):
    assert min(score for writes, score in agreements(rules) if not writes) < 0.99


def test_tree_plru_matches_a_tree_of_bits():
    lines = np.random.default_rng(0).integers(12, size=2000)
    held, bits, missed = [-1] * 8, [0] * 8, []
    for line in lines:
        missed.append(line not in held)
        node = 1 if missed[-1] else 8 + held.index(line)
        while node < 8:
            node = 2 * node + bits[node]
        held[node - 8] = line
        while node > 1:
            bits[node // 2], node = 1 - node % 2, node // 2
    zeros = 0 * lines
    trace, places = Trace(lines * 128, zeros, zeros), Places.without_directory(zeros, zeros, zeros)
    levels = simulate(Rules(8, "tree_plru", 8, 0, 64), trace, places, full=True)
    assert (levels == DRAM).tolist() == missed


def test_the_player_and_the_model_number_the_ops_alike():
    assert [getattr(trace_player, name.upper()) for name in workloads.OPS] == list(range(5))


def test_the_workloads_that_stored_observations_name_never_change():
    sums = [
        sum(int(of @ np.arange(1, 5001)) for of in workloads.workload(kind, 3000, 5000))
        for kind in workloads.KINDS
    ]
    assert sums == [
        2378178792832,
        2394975001216,
        18087592960000,
        2381754753536,
        2378774250016,
        2378191205763,
        2378183757397,
        2378194743725,
    ]
