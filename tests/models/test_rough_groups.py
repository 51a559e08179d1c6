import numpy as np
import pytest

from l2atlas.models.rough_groups import (
    absorb_strays,
    group_rough_profiles,
    spoilt_lines,
    steady_mean,
)
from l2atlas.models.statistics import rms_distances
from tests.planted import partitioned_die


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_collisions_neither_join_slices_nor_hide_one(seed):
    die, rng = partitioned_die(sms=132, slices=40, seed=seed), np.random.default_rng(seed)
    truth = rng.integers(40, size=600)
    exact = np.concatenate(list(die.cycles.values())).T
    profiles = exact[truth]
    profiles += rng.normal(0, 0.35, profiles.shape)
    profiles += (rng.random(profiles.shape) < 0.05) * rng.normal(0, 3, profiles.shape)
    closest = np.sort(rms_distances(exact, exact), axis=1)[:, 1].min()
    assert closest > 0.29  # As on Hopper; nothing is promised for slices closer than the radius.
    labels, typical = group_rough_profiles(profiles, 0.25)
    assert np.array_equal(truth[typical][labels], truth)
    assert len(typical) < 80


def test_noise_alone_leaves_most_lines_in_one_group():
    profiles = np.random.default_rng(0).normal(280, 0.3, (500, 264))
    assert np.bincount(group_rough_profiles(profiles, 0.25)[0]).max() > 400


def test_a_lone_line_joins_a_close_slice_but_not_a_distant_one():
    profiles = np.array([[280.3], [280.0], [283.0]])
    labels, kept = absorb_strays(np.array([0, 1, 1, 2]), profiles)
    assert kept[labels].ravel().tolist() == [280, 280, 280, 283]


def test_a_line_with_one_large_error_is_spoilt_but_a_lone_slice_is_not():
    profiles = np.random.default_rng(0).normal(280, 0.06, (100, 264))
    profiles[3, 70] -= 2.5
    profiles[5] += 1
    profiles[50:, :66] += 0.6  # A close slice, with many lines.
    assert np.flatnonzero(spoilt_lines(profiles)).tolist() == [3]


def test_a_disturbed_round_is_left_out():
    assert steady_mean(np.array([[280.0], [283.0], [280.2]]), 0.3) == pytest.approx(280.1)
