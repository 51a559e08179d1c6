import numpy as np
import pytest

from l2atlas.experiments.topology.symmetries import find_mirror, halves_findings
from l2atlas.latency_map import LatencyMap
from l2atlas.models.geometry import sm_groups
from l2atlas.models.geometry.distance import complete_low_rank, fit_floor_plan
from l2atlas.models.geometry.sm_groups import UNKNOWN
from l2atlas.models.hashes.address_hash import agrees, parity, solve_parity
from l2atlas.models.slices.partitions import find_partitions
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.models.statistics import correlation, r_squared
from tests.planted_identity import hopper_slices, wired_die


@pytest.mark.parametrize("seed", range(10))
def test_any_mask_is_solved_despite_wrong_labels(seed):
    rng = np.random.default_rng(seed)
    offsets, mask = 128 * rng.choice(1 << 14, 256, replace=False), 128 * int(rng.integers(1 << 14))
    sides = parity(offsets, mask) ^ (seed % 2)
    assert solve_parity(offsets, sides ^ (rng.random(256) < 0.1)) == mask
    assert agrees(offsets, sides, mask).all()


def test_tpcs_come_from_timing_and_not_from_neighbouring_rows():
    rng = np.random.default_rng(0)
    truth = rng.permutation([0, 0, 1, 1, 2, 2, 3, 3, 4])
    profiles = rng.normal(0, 5, (5, 40))[truth] + rng.normal(0, 0.05, (9, 40))
    assert sm_groups.same_groups(sm_groups.find_tpcs(profiles), truth).all()


@pytest.mark.parametrize("spread", [0, 1])
def test_sms_that_are_all_alike_form_no_pairs(spread):
    profiles = np.random.default_rng(0).normal(280, spread, (20, 40))
    assert sm_groups.find_tpcs(profiles).tolist() == list(range(20))


def test_clusters_join_through_shared_sms_and_counters_place_the_rest():
    sms = np.array([0, 1, 2, 3, 8, 9, 10, 11, 20, 21])
    gpcs = sm_groups.gpcs_from_clusters(sms, [[0, 1, 8], [2, 3, 10, 11], [8, 9], [20, 21]])
    assert gpcs.tolist() == [0, 0, 1, 1, 0, 0, 1, 1, UNKNOWN, UNKNOWN]
    truth, ns = np.array([0, 0, 1, 1, 0, 0, 1, 1, 1, 1]), 5000 * np.arange(10)
    counters = sm_groups.counter_groups(10**6 * truth + 2 * ns, ns, mhz=2000)
    assert sm_groups.complete_gpcs(gpcs, counters).tolist() == truth.tolist()
    assert sm_groups.complete_gpcs(gpcs, 0 * counters).tolist() == gpcs.tolist()


def test_the_halves_are_those_of_the_paper():
    term = np.tile(np.random.default_rng(0).normal(size=72), 2)[:142]
    loads = {"load": term[None, :, None] + np.arange(2)}
    found = halves_findings(reduce_to_slices(LatencyMap(np.arange(142), np.arange(2), loads, True)))
    assert found.value("best_shift") == 72
    assert found.value("halves_r") == pytest.approx(1)


def test_planted_positions_are_recovered_up_to_mirroring():
    rng = np.random.default_rng(0)
    sm_x, slice_x = rng.uniform(0, 50, 30), rng.uniform(0, 50, 40)
    cycles = 250 + np.abs(sm_x[:, None] - slice_x) + rng.uniform(0, 9, (30, 1))
    known = rng.random(cycles.shape) < 0.8
    layout = fit_floor_plan(np.where(known, cycles, np.nan), known)
    assert abs(correlation(layout.sm_x, sm_x)) > 0.995
    assert r_squared(cycles[~known], layout.predict()[~known]) > 0.995


def test_no_model_predicts_unseen_cells_of_noise():
    rng = np.random.default_rng(0)
    cycles, known = rng.normal(280, 5, (30, 40)), rng.random((30, 40)) < 0.8
    for predicted in (
        fit_floor_plan(cycles, known).predict(),
        *complete_low_rank(cycles, known, 2),
    ):
        assert r_squared(cycles[~known], predicted[~known]) < 0


def test_the_mirror_is_found_in_any_order():
    die = wired_die(range(40), partitions=2)
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(np.arange(0, 40, 2)), rng.permutation(16)
    cycles = die.cycles["load"][np.ix_(rows, columns)]
    tpcs, slices = find_mirror(cycles, die.partition_of_sm[rows], die.partition_of_slice[columns])
    assert np.allclose(cycles[np.ix_(tpcs[0], slices[1])], cycles[np.ix_(tpcs[1], slices[0])])


@pytest.mark.parametrize("name", ["h100-a", "h100-b", "h200-a"])
def test_distance_predicts_unseen_cells_of_real_cards(name):
    load, atomic = hopper_slices()[name]
    side = find_partitions(atomic).of_sm
    known = np.random.default_rng(0).random(load.shape) < 0.8
    predicted = np.zeros_like(load)
    for rows in (side == 0, side == 1):
        predicted[rows] = fit_floor_plan(load[rows], known[rows]).predict()
    assert r_squared(load[~known], predicted[~known]) > 0.995
