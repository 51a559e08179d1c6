import numpy as np
import pytest

from l2atlas.models.slices.rough_groups import (
    close_pairs,
    group_rough_profiles,
    join_unconfirmed,
    steady_mean,
)
from l2atlas.models.statistics import rms, rms_distances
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
    labels, typical, found = group_rough_profiles(profiles, 0.25)
    assert np.array_equal(truth[typical][labels], truth)
    assert len(typical) < 80
    assert rms(found[labels] - exact[truth]) < rms(profiles - exact[truth]) / 2


@pytest.mark.parametrize("telling", [0, 1])
def test_slices_that_only_one_sweep_tells_apart_are_not_joined(telling):
    rng = np.random.default_rng(telling)
    truth = rng.integers(40, size=600)
    sweeps = 280 + rng.normal(0, 3, (2, 132, 5)) @ rng.normal(0, 1, (5, 20))[:, truth // 2]
    sweeps[telling] += 0.41 * (truth % 2)  # As Hopper's closest slices differ, in loads alone.
    profiles = np.vstack(sweeps + rng.normal(0, 0.1, sweeps.shape)).T
    labels, typical, _ = group_rough_profiles(profiles, 0.25)
    assert np.array_equal(truth[typical][labels], truth)
    assert len(typical) == 40


@pytest.mark.parametrize("rank", [5, 8, 9, 14])
def test_a_noisy_line_is_not_split_off_whatever_the_rank(rank):
    rng = np.random.default_rng(rank)
    exact = rng.normal(0, 1, (80, rank)) @ rng.normal(0, 1, (rank, 264))
    truth = np.append(np.arange(80), np.arange(20))
    profiles = 280 + exact[truth] + rng.normal(0, 0.1, (100, 264))
    profiles[90] += rng.normal(0, 0.4, 264)
    assert group_rough_profiles(profiles, 0.18).labels.tolist() == truth.tolist()


def test_profiles_of_full_rank_are_kept_as_they_are():
    profiles = np.random.default_rng(0).normal(280, 3, (60, 264))
    assert group_rough_profiles(profiles, 0.18).profiles == pytest.approx(profiles, abs=1e-3)


def test_noise_alone_leaves_most_lines_in_one_group():
    profiles = np.random.default_rng(0).normal(280, 0.3, (500, 264))
    assert np.bincount(group_rough_profiles(profiles, 0.25)[0]).max() > 400


def test_close_groups_stay_apart_only_if_their_difference_is_confirmed():
    profiles, truth = np.array([[280.0], [280.3], [280.4], [280.7], [283.0]]), [0, 1, 0, 1, 2]
    pairs = close_pairs(profiles, 1.0)
    assert pairs[0].tolist() == [1, 2]
    assert 4 not in pairs
    apart = np.ptp(np.array(truth)[pairs], axis=1) > 0
    assert join_unconfirmed(5, pairs, apart).tolist() == truth
    apart[(pairs == [0, 3]).all(axis=1)] = False  # A closer pair has already kept these two apart.
    assert join_unconfirmed(5, pairs, apart).tolist() == truth


def test_a_disturbed_round_is_left_out():
    assert steady_mean(np.array([[280.0], [283.0], [280.2]]), 0.3) == pytest.approx(280.1)
