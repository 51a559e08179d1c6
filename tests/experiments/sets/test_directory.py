"""The directory of copies: its hash on planted groups, and its rules on what an H200 did."""

from pathlib import Path

import numpy as np
import pytest

from l2atlas.errors import NotSupportedError
from l2atlas.experiments.sets.rules import simulate_as_played
from l2atlas.models.cache.address_map import Places
from l2atlas.models.cache.directory import fit_directory
from l2atlas.models.cache.simulator import Rules
from l2atlas.models.cache.workloads import LOAD, Trace

PIECES, LINES, CHUNK = 1500, 60_000, 256


def planted(banks, mask, seed=0):
    """The piece, index and true set of random lines, and groups of up to four that share a set."""
    rng = np.random.default_rng(seed)
    keys = rng.integers(banks, size=PIECES) * CHUNK + (rng.integers(CHUNK, size=PIECES) & mask)
    pieces, indices = rng.integers(PIECES, size=LINES), rng.integers(CHUNK, size=LINES)
    sets = keys[pieces] ^ indices & mask
    ranks = np.argsort(np.argsort(sets, kind="stable"))
    return pieces, indices, sets, np.unique(sets * LINES + ranks // 4, return_inverse=True)[1]


@pytest.mark.parametrize(("banks", "mask"), [(8, 0xFA), (5, 0xFC), (1, 0x7F)])
def test_the_sets_are_recovered_though_some_groups_are_false(banks, mask):
    pieces, indices, sets, groups = planted(banks, mask)
    groups[groups < 100] //= 2
    groups[:100] = np.roll(groups[:100], 1)
    found_mask, keys = fit_directory(pieces, indices, groups, CHUNK, PIECES)
    found = keys[pieces] ^ indices & found_mask
    assert found_mask == mask
    assert len(set(zip(sets, found, strict=True))) == len(set(sets)) == len(set(found))


def test_a_piece_that_meets_no_other_makes_no_bank():
    pieces, indices, _, groups = planted(8, 0xFA)
    groups[pieces == 0] = groups.max() + 1
    assert fit_directory(pieces, indices, groups, CHUNK, PIECES)[1].max() // CHUNK == 7


def test_random_groups_have_no_hash():
    pieces, indices, _, groups = planted(8, 0xFA)
    with pytest.raises(NotSupportedError, match="no hash explains"):
        fit_directory(pieces, indices, np.random.default_rng(1).permutation(groups), CHUNK, PIECES)


def agreements(directory_ways):
    """For each random trace on one directory set, the share of its loads that are predicted.

    The traces have one or all lines of each entry, other ops, and near or far lines that evict the
    copies. A set starts with or without a stale entry, which each first access stands for.
    """
    saved = np.load(Path(__file__).with_name("h200_one_directory_set.npz"))
    rules = Rules(16, "lru", 7, 3, 64, directory_ways)
    for rows in saved.values():
        scores = []
        for first in (0, 1):
            lines, ops, levels, *places = rows[:, first:].astype(int)
            found = simulate_as_played(rules, Trace(lines * 128, ops, 0 * ops), Places(*places))
            scores.append((found == levels)[ops == LOAD].mean())
        yield max(scores)


def test_the_rules_predict_every_load_and_other_ways_do_not():
    assert min(agreements(7)) == 1
    for ways in (0, 6, 8):
        assert np.mean(list(agreements(ways))) < 0.98
