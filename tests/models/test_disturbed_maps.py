"""A disturbed map gives the right count, a true lower bound or none; never a wrong one."""

from dataclasses import replace

import numpy as np
import pytest

from l2atlas.errors import InputError
from l2atlas.experiments.map.fit import fit_map
from l2atlas.latency_map import LatencyMap
from l2atlas.models.identity.comparison import Thresholds, compare
from l2atlas.models.identity.false_differences import doubt_about_difference
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.scheduling.rounds import ranks
from l2atlas.models.slices.clock_copies import has_clock_copy
from l2atlas.models.slices.partitions import find_partitions
from l2atlas.models.slices.slice_map import reduce_to_slices
from tests.planted import additive_die, partitioned_die
from tests.planted_identity import hopper_slices

THRESHOLDS = Thresholds(2.5, 0.2, 0.001)


def spikes(grids, rng):
    for grid in grids:
        count = int(10 ** rng.uniform(0, np.log10(grid.size / 50)))
        heights = 10 ** rng.uniform(0, 3) * rng.choice([np.ones(count), rng.uniform(0.3, 2, count)])
        grid.flat[rng.integers(grid.size, size=count)] += heights


def spikes_in_every_launch(grids, rng):
    for grid in grids:
        sms, lines = rng.integers(grid.shape[1:], size=(rng.integers(1, 60), 2)).T
        grid[:, sms, lines] += 10 ** rng.uniform(0, 2.5)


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


def disturbed_map(fault, seed, lines_per_slice=16, most_reps=3):
    """The die, and what its map is reduced to."""
    rng = np.random.default_rng(seed)
    sms, slices = rng.choice([24, 40]), rng.choice([4, 8, 16])
    die = partitioned_die(sms, slices, seed)
    if seed % 4 == 0:
        die = additive_die(np.arange(slices) * rng.uniform(1, 5), sms, seed)
    reps, noise = rng.integers(1, most_reps + 1), rng.uniform(0.02, 0.15)
    latency = die.measure(lines_per_slice * slices, reps, noise, seed)[0]
    if seed % 3 == 0:
        latency = replace(latency, cycles={"load": latency.cycles["load"]})
    fault(latency.cycles.values(), rng)
    return die, reduce_to_slices(latency)


def true_counts(fault, **options):
    """Of 130 maps. The others must be unresolved."""
    counted = 0
    for seed in range(130):
        die, found = disturbed_map(fault, seed, **options)
        assert found.slices.status != "resolved" or found.slices.count == die.slices, seed
        assert found.slices.status != "lower_bound" or found.slices.count <= die.slices, seed
        counted += found.slices.status != "unresolved"
    return counted


@pytest.mark.parametrize("fault", [spikes, spikes_in_every_launch, bursts, slow_lines, clock_step])
def test_no_fault_gives_a_wrong_count(fault):
    assert true_counts(fault) >= (10 if fault is clock_step else 115)


@pytest.mark.parametrize("fault", [clock_hops, clock_dip, clock_drift])
def test_no_moving_clock_gives_one_launch_a_wrong_count(fault):
    assert true_counts(fault, most_reps=1) >= 5


@pytest.mark.parametrize("fault", [spikes_in_every_launch, clock_dip])
def test_no_fault_gives_a_map_of_few_lines_a_wrong_count(fault):
    assert true_counts(fault, lines_per_slice=4) >= 50


@pytest.mark.parametrize("fault", [clock_dip, clock_drift])
def test_no_moving_clock_makes_a_die_differ_from_itself(fault):
    doubted = 0
    for seed in range(100):
        die, moved = disturbed_map(fault, seed, most_reps=1)
        if moved.slices.status != "unresolved" and not moved.slices.strays.recurring:
            maps = reduce_to_slices(die.measure(24 * die.slices, 2, seed=seed + 1)[0]), moved
            fingerprints = [Fingerprint.of(own) for own in maps]
            found = compare(*fingerprints, THRESHOLDS)
            if found.floor_plan == "different":
                assert doubt_about_difference(maps, fingerprints, found, THRESHOLDS), seed
                doubted += 1
    assert doubted >= 5


@pytest.mark.parametrize("card", hopper_slices())
def test_no_real_slice_is_another_under_a_different_clock(card):
    loads, atomics = (grid.T for grid in hopper_slices()[card])
    sizes = np.full(len(loads) + 1, 8)
    assert not has_clock_copy({"load": loads, "atomic": atomics}, sizes[1:], 0.15)
    copied = [np.vstack([rows, 1.005 * rows[0]]) for rows in (loads, atomics)]
    assert has_clock_copy({"load": copied[0], "atomic": copied[1]}, sizes, 0.15)


@pytest.mark.parametrize("seed", range(20))
def test_a_clock_that_dips_and_recovers_adds_no_slices(seed):
    rng = np.random.default_rng(seed)
    latency = partitioned_die(slices=8).measure(256, reps=1, seed=seed)[0]
    start, length = rng.integers(40, 90, size=2)
    for grid in latency.cycles.values():
        grid[..., start : start + length] *= 1.01
    assert reduce_to_slices(latency).slices.status == "unresolved"


def test_a_clock_that_hops_within_lines_adds_no_slices():
    latency = additive_die(7 * np.arange(8), sms=40).measure(96, reps=1)[0]
    loads = latency.cycles["load"]
    loads[0].T.flat[np.arange(loads.size) // 100 % 2 == 1] *= 1.01
    found = reduce_to_slices(replace(latency, cycles={"load": loads})).slices
    assert found.status == "unresolved"


def test_neighbouring_lines_that_share_a_few_slices_are_no_clock_step():
    """As on Hopper, where 4 KiB lie within a few slices."""
    die, rng = partitioned_die(slices=40), np.random.default_rng(0)
    slice_of_line = 5 * (np.arange(256) // 32) + rng.integers(5, size=256)
    cycles = {op: rng.normal(grid[None, :, slice_of_line], 0.07) for op, grid in die.cycles.items()}
    found = reduce_to_slices(LatencyMap(die.sms, 128 * np.arange(256), cycles)).slices
    assert (found.count, found.disturbed) == (40, False)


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
def test_stray_cells_are_set_aside_and_counted(reps, height):
    latency = partitioned_die().measure(reps=reps)[0]
    clean = fit_map(latency, 1).summary()
    for grid in latency.cycles.values():
        grid[0, np.arange(10), 7 * np.arange(10)] += height
    found = fit_map(latency, 1).summary()
    assert (clean["cells_set_aside"], found["cells_set_aside"]) == (0, 20)
    assert (found["slices"], found["slices_status"]) == (12, "resolved")
    assert found["partitions"] == [12, 12]
    for key in ("load_min", "load_max", "atomic_far", "r2"):
        assert found[key] == pytest.approx(clean[key], abs=0.01)


@pytest.mark.parametrize(("sms", "expected"), [(1, (11, "lower_bound")), (4, (12, "resolved"))])
def test_a_slice_that_differs_from_few_sms_is_not_lost_in_silence(sms, expected):
    die = partitioned_die(sms=64)
    for grid in die.cycles.values():
        grid[:, 2] = grid[:, 0] + 2 * (np.arange(64) < sms)
    found = reduce_to_slices(die.measure()[0]).slices
    assert (found.count, found.status) == expected


@pytest.mark.parametrize("seed", range(4))
def test_slices_that_differ_only_in_the_loads_of_one_gpc_are_not_mended_into_one(seed):
    """As on one H100: by just over the cycle from which a reading counts as stray."""
    die = partitioned_die(sms=132)
    for grid in die.cycles.values():
        grid[:, 2] = grid[:, 0]
    die.cycles["load"][np.arange(132) % 16 < 2, 2] += np.linspace(1.1, 1.6, 18)
    found = reduce_to_slices(die.measure(192, 1, 0.1, seed)[0]).slices
    assert (found.count, found.status, found.strays.count) == (12, "resolved", 0)


@pytest.mark.parametrize("sms", [2, 3, 4, 8])
@pytest.mark.parametrize("decimals", [1, 2])
def test_many_lines_from_few_sms_do_not_split_a_slice(sms, decimals):
    for seed in range(5):
        latency = additive_die(5 * np.arange(8), sms).measure(640, 1, 0.05, seed)[0]
        loads = replace(latency, cycles={"load": latency.cycles["load"].round(decimals)})
        found = reduce_to_slices(loads).slices
        assert (found.count, found.status) == (8, "lower_bound")


def test_a_map_with_a_clock_step_has_no_fingerprint():
    latency = partitioned_die().measure(reps=1)[0]
    for grid in latency.cycles.values():
        grid[..., 300:] *= 1.01
    with pytest.raises(InputError, match=r"unsound.*clock steps"):
        Fingerprint.of(reduce_to_slices(latency))


def test_lines_set_aside_do_not_make_a_die_differ_from_itself():
    die = partitioned_die()
    latency, slice_of_line = die.measure(reps=1)
    thinned = latency.with_lines((slice_of_line > 2) | np.isin(ranks(slice_of_line), [5, 25]))
    thinned.cycles["load"][..., -1] += 200
    whole, partial = (Fingerprint.of(reduce_to_slices(own)) for own in (latency, thinned))
    assert (whole.slices, partial.slices) == (12, 9)
    assert compare(whole, partial, THRESHOLDS).floor_plan == "same"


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
