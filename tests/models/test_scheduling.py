from itertools import product

import numpy as np
import pytest

from l2atlas.models.scheduling import assignment
from tests.planted import partitioned_die

DIE = partitioned_die(sms=24, slices=12)


def makespan(cycles, slices, weights, sm_of_task):
    return assignment.finish_times(cycles, slices, weights, sm_of_task).max()


@pytest.mark.parametrize("op", ["load", "atomic"])
@pytest.mark.parametrize("seed", range(4))
def test_a_plan_ends_within_one_task_of_the_lower_bound(op, seed):
    rng, cycles = np.random.default_rng(seed), DIE.cycles[op]
    slices = rng.choice(12, 3000, p=rng.dirichlet(np.ones(12)))
    weights = rng.integers(0, 5, 3000).astype(float) if seed % 2 else np.ones(3000)
    shares = assignment.min_max_shares(cycles, np.bincount(slices, weights, 12))
    bound = (shares * cycles).sum(axis=1).max()
    planned = makespan(cycles, slices, weights, assignment.assign_near(cycles, slices, weights))
    assert bound * (1 - 1e-6) <= planned <= bound + weights.max() * cycles.max()
    assert bound <= assignment.queue_finish_time(cycles, slices, weights)


@pytest.mark.parametrize("seed", range(10))
def test_no_assignment_beats_the_lower_bound(seed):
    rng = np.random.default_rng(seed)
    cycles, slices, weights = rng.uniform(250, 330, (3, 3)), rng.integers(3, size=6), np.ones(6)
    best = min(makespan(cycles, slices, weights, np.array(a)) for a in product(range(3), repeat=6))
    shares = assignment.min_max_shares(cycles, np.bincount(slices, weights, 3))
    assert shares.sum(axis=0) == pytest.approx(np.bincount(slices, minlength=3))
    assert (shares * cycles).sum(axis=1).max() <= best * (1 + 1e-6)


def test_a_flat_map_gives_an_even_split():
    slices = np.random.default_rng(0).integers(5, size=800)
    assigned = assignment.assign_near(np.full((8, 5), 280.0), slices, np.ones(800))
    assert np.bincount(assigned).tolist() == [100] * 8


def test_shares_follow_the_speeds():
    assigned = assignment.split_in_order(np.ones(600), np.array([1.0, 2.0, 3.0]))
    assert np.bincount(assigned).tolist() == [100, 200, 300]


def test_dealing_keeps_to_the_supply():
    supply = np.full(12, 20)
    taken = assignment.deal_slices(DIE.cycles["load"], supply, 10)
    assert (taken.sum(axis=1) == 10).all()
    assert (taken.sum(axis=0) == supply).all()
