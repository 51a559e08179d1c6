"""Repeated launches of a disturbed map give the right count, a true lower bound or none."""

from dataclasses import replace

import numpy as np
import pytest

from l2atlas.experiments.map.fit import fit_map
from l2atlas.models.slices.partitions import find_partitions
from l2atlas.models.slices.slice_map import reduce_to_slices
from tests.planted import additive_die, partitioned_die

MAPS = 40


def spikes(grids, rng):
    for grid in grids:
        count = int(10 ** rng.uniform(0, np.log10(grid.size / 50)))
        heights = 10 ** rng.uniform(0, 3) * rng.choice([np.ones(count), rng.uniform(0.3, 2, count)])
        grid.flat[rng.integers(grid.size, size=count)] += heights


def spikes_in_every_launch(grids, rng):
    for grid in grids:
        sms, lines = rng.integers(grid.shape[1:], size=(rng.integers(1, 60), 2)).T
        grid[:, sms, lines] += 10 ** rng.uniform(0, 2.5, rng.choice([1, len(sms)]))


def bursts_in_every_launch(grids, rng):
    for grid in grids:
        _, sm, line = rng.integers(grid.shape)
        grid[:, sm, line : line + rng.integers(1, 100)] += rng.uniform(1, 40)


def bursts(grids, rng):
    for grid in grids:
        rep, sm, line = rng.integers(grid.shape)
        grid[rep, sm, line : line + rng.integers(1, 100)] += rng.uniform(1, 40)


def slow_lines(grids, rng):
    for grid in grids:
        rep, _, line = rng.integers(grid.shape, size=(rng.integers(1, 5), 3)).T
        grid[rep, :, line] += rng.uniform(12, 300)


def clock_step(grids, rng):
    """Part-way through a map that goes line by line, or SM by SM."""
    factor, moment = 1 + rng.choice([-1, 1]) * rng.uniform(0.003, 0.03), rng.uniform(0.05, 0.95)
    axes = [(0, 2, 1), (0, 1, 2)][rng.integers(2)]
    for grid in grids:
        grid.transpose(axes).flat[int(moment * grid.size) :] *= factor


def under_clock(grids, rng, state):
    """`state` is the change of clock, in steps, as time goes from 0 to 1.

    The map goes line by line, SM by SM, or with a clock that changes only between lines; and
    times its operations together, or one after the other.
    """
    step = rng.choice([-1, 1]) * rng.uniform(0.003, 0.03)
    order, parts = rng.integers(3), rng.choice([1, len(grids)])
    for index, grid in enumerate(grids):
        timed = grid if order == 0 else grid.transpose(0, 2, 1)
        time = np.arange(grid.size).reshape(timed.shape) / grid.size
        timed *= 1 + step * state(((time[..., :1] if order == 2 else time) + index % parts) / parts)


def clock_hops(grids, rng):
    moments = np.sort(rng.random(int(10 ** rng.uniform(0.3, 2))))
    states = rng.integers(3, size=len(moments) + 1)
    under_clock(grids, rng, lambda time: states[np.searchsorted(moments, time)])


def clock_dip(grids, rng):
    start, length = rng.random(), 10 ** rng.uniform(-2, -0.3)
    under_clock(grids, rng, lambda time: (start < time) & (time < start + length))


def clock_drift(grids, rng):
    depth = 10 ** rng.uniform(-1.5, 0)
    under_clock(grids, rng, lambda time: depth * time)


def disturbed_slices(fault, seed, lines_per_slice):
    """The true count, and the slices that a disturbed map shows."""
    rng = np.random.default_rng(seed)
    sms, slices = rng.choice([24, 40]), rng.choice([4, 8, 16])
    die = partitioned_die(sms, slices, seed)
    if seed % 4 == 0:
        die = additive_die(np.arange(slices) * rng.uniform(1, 5), sms, seed)
    reps, noise = rng.integers(2, 5), rng.uniform(0.02, 0.15)
    latency = die.measure(lines_per_slice * slices, reps, noise, seed)[0]
    if seed % 3 == 0:
        latency = replace(latency, cycles={"load": latency.cycles["load"]})
    fault(latency.cycles.values(), rng)
    return die.slices, reduce_to_slices(latency).slices


SPIKES = [spikes, spikes_in_every_launch, bursts, bursts_in_every_launch, slow_lines]
CLOCKS = [clock_step, clock_hops, clock_dip, clock_drift]


@pytest.mark.parametrize("lines_per_slice", [4, 16])
@pytest.mark.parametrize("fault", SPIKES + CLOCKS)
def test_no_fault_gives_a_wrong_count(fault, lines_per_slice):
    counted = 0
    for seed in range(MAPS):
        truth, found = disturbed_slices(fault, seed, lines_per_slice)
        assert found.status != "resolved" or found.count == truth, seed
        assert found.status != "lower_bound" or found.count <= truth, seed
        counted += found.status != "unresolved"
    share = 0.05 if fault in CLOCKS else 0.9 if lines_per_slice == 16 else 0.5
    assert counted >= share * MAPS


@pytest.mark.parametrize("alike", [3, 8, 20])
def test_lines_with_the_same_spike_in_every_launch_are_no_slice(alike):
    latency, truth = partitioned_die().measure()
    latency.cycles["load"][:, 5, np.flatnonzero(truth == 0)[:alike]] += 30
    found = reduce_to_slices(latency).slices
    assert (found.count, found.status) == (12, "lower_bound")


@pytest.mark.parametrize("alike", [3, 8])
def test_lines_with_the_same_spike_in_one_of_two_launches_leave_no_doubt(alike):
    latency, truth = partitioned_die().measure(reps=2)
    latency.cycles["load"][0, 5, np.flatnonzero(truth == 0)[:alike]] -= 3
    found = reduce_to_slices(latency).slices
    assert (found.count, found.status) == (12, "resolved")


def test_lines_of_uneven_noise_do_not_hide_how_far_apart_the_slices_are():
    """Some lie just inside the clustering's threshold, and some just outside."""
    for seed in range(10):
        latency = partitioned_die(sms=64).measure(512, reps=2, noise=0.05, seed=seed)[0]
        rng = np.random.default_rng(seed)
        for grid in latency.cycles.values():
            grid[..., :16] += rng.normal(0, np.linspace(0.07, 0.11, 16), grid[..., :16].shape)
        found = reduce_to_slices(latency).slices
        assert found.count == 12, seed
        assert found.status != "unresolved", seed


@pytest.mark.parametrize("fault", SPIKES + CLOCKS)
def test_a_single_launch_is_never_confirmed(fault):
    for seed in range(5):
        latency = partitioned_die().measure(192, reps=1, seed=seed)[0]
        fault(latency.cycles.values(), np.random.default_rng(seed))
        assert reduce_to_slices(latency).slices.status in ("unconfirmed", "unresolved")


def test_a_split_that_one_launch_does_not_show_is_a_disturbance():
    latency = partitioned_die().measure(reps=3)[0]
    for grid in latency.cycles.values():
        grid[1:, :, :20] *= 1.01
    found = reduce_to_slices(latency).slices
    assert (found.status, "launches disagree" in found.reason) == ("unresolved", True)


def test_lines_sorted_by_slice_are_no_clock_step_if_launches_agree():
    latency, truth = additive_die(3 * np.arange(8), sms=20).measure(256, reps=2)
    cycles = {op: grid[..., np.argsort(truth)] for op, grid in latency.cycles.items()}
    found = reduce_to_slices(replace(latency, cycles=cycles)).slices
    assert (found.count, found.status) == (8, "resolved")


def test_lines_that_only_one_launch_sets_apart_are_no_slice():
    latency = partitioned_die(slices=40).measure(200, reps=2)[0]
    for grid in latency.cycles.values():
        grid[0, :, 100] += np.random.default_rng(0).normal(0, 1.5, 24)
    found = reduce_to_slices(latency).slices
    assert found.status == "unresolved" or found.count <= 40


@pytest.mark.parametrize("seed", range(20))
def test_one_disturbed_sm_neither_hides_partitions_nor_makes_them(seed):
    rng = np.random.default_rng(seed)
    sms = rng.choice([8, 24, 46])
    for die in (partitioned_die(sms, seed=seed), additive_die(rng.uniform(0, 40, 8), sms, seed)):
        atomic = die.measure(96, reps=1, seed=seed)[0].mean("atomic")
        atomic[rng.integers(sms)] += rng.uniform(100, 1000) * rng.uniform(seed % 2, 1, 96) ** 0.2
        assert find_partitions(atomic).of_sm.tolist() == die.partition_of_sm.tolist()


@pytest.mark.parametrize("reps", [1, 2, 3])
@pytest.mark.parametrize("height", [20, -200, 1e9])
def test_outliers_are_set_aside_and_counted(reps, height):
    latency = partitioned_die().measure(reps=reps)[0]
    clean = fit_map(latency, 1).summary()
    for grid in latency.cycles.values():
        grid[0, np.arange(10), 7 * np.arange(10)] += height
    found = fit_map(latency, 1).summary()
    assert (clean["cells_set_aside"], found["cells_set_aside"]) == (0, 20)
    assert (found["slices"], found["slices_status"]) == (
        12,
        "resolved" if reps > 1 else "unconfirmed",
    )
    assert found["partitions"] == [12, 12]
    for key in ("load_min", "load_max", "atomic_far", "r2"):
        assert found[key] == pytest.approx(clean[key], abs=0.01)


@pytest.mark.parametrize(("sms", "expected"), [(1, (11, "lower_bound")), (8, (12, "resolved"))])
def test_slices_that_differ_in_one_gpcs_loads_stay_apart_but_one_sm_gives_a_bound(sms, expected):
    die = partitioned_die(sms=64)
    for grid in die.cycles.values():
        grid[:, 2] = grid[:, 0]
    die.cycles["load"][:sms, 2] += 2
    found = reduce_to_slices(die.measure(256)[0]).slices
    assert (found.count, found.status) == expected


def test_lines_that_are_slow_in_every_launch_do_not_hide_each_other():
    latency = partitioned_die(slices=4).measure(64)[0]
    for grid in latency.cycles.values():
        grid[..., :4] += [20, 50, 90, 140]
    found = reduce_to_slices(latency).slices
    assert (found.count, found.status, found.lines_set_aside) == (4, "lower_bound", 4)


@pytest.mark.parametrize("sms", [2, 3, 4, 8])
@pytest.mark.parametrize("decimals", [1, 2])
def test_many_lines_from_few_sms_do_not_split_a_slice(sms, decimals):
    for seed in range(5):
        latency = additive_die(5 * np.arange(8), sms).measure(640, 1, 0.05, seed)[0]
        loads = replace(latency, cycles={"load": latency.cycles["load"].round(decimals)})
        found = reduce_to_slices(loads).slices
        assert (found.count, found.status) == (8, "unconfirmed")


def test_many_launches_need_few_folds():
    fit = fit_map(partitioned_die(8, 4).measure(64, reps=1000)[0], 1)
    assert (fit.die.slices.count, len(fit.r2), len(fit.r2_per_address)) == (4, 8, 8)


@pytest.mark.parametrize("lines", [128, 192, 256])
def test_one_sweep_of_few_lines_keeps_the_slices_that_one_line_met(lines):
    """As the quick preset's probes take it. Hopper has slices that differ by a mere constant."""
    die = partitioned_die(sms=64, slices=94)
    for grid in die.cycles.values():
        grid[:, 48:] = grid[:, :46] + 3
    latency, truth = die.measure(lines, reps=1)
    found = reduce_to_slices(latency)
    assert (len(found.lines.addresses), found.slices.count) == (lines, len(set(truth)))


@pytest.mark.parametrize("step", np.linspace(0.1, 0.6, 11))
def test_a_slight_step_between_launches_does_not_merge_close_slices_unnoticed(step):
    die = partitioned_die(sms=132, slices=24)
    for grid in die.cycles.values():  # Two slices as close as the closest real ones.
        grid[:, 2] = grid[:, 0] + 0.29
    latency = die.measure(192, reps=2)[0]
    for grid in latency.cycles.values():
        grid[1] += step
    found = reduce_to_slices(latency).slices
    assert found.status != "resolved" or found.count == die.slices
