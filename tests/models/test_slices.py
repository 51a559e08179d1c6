from dataclasses import replace

import numpy as np
import pytest

from l2atlas.latency_map import LatencyMap
from l2atlas.models.slices import clustering
from l2atlas.models.slices.partitions import find_partitions
from l2atlas.models.slices.slice_map import reduce_to_slices
from tests.planted import additive_die, partitioned_die


def find_slices(latency):
    return reduce_to_slices(latency).slices


def same_grouping(found, truth):
    return len(set(zip(found, truth, strict=True))) == len(set(found)) == len(set(truth))


@pytest.mark.parametrize("seed", range(8))
def test_planted_slices_and_partitions_are_recovered(seed):
    die = partitioned_die(sms=40, slices=10 + 2 * seed, seed=seed)
    latency, truth = die.measure(seed=seed, reps=1 + seed % 3)
    slices = find_slices(latency)
    assert slices.status == ("resolved" if latency.reps > 1 else "unconfirmed")
    assert same_grouping(slices.of_line, truth)
    assert np.array_equal(slices.partitions.of_sm, die.partition_of_sm)
    assert np.array_equal(slices.partitions.of_line, die.partition_of_slice[truth])


@pytest.mark.parametrize("seed", range(40))
def test_a_wrong_count_is_never_called_resolved(seed):
    rng = np.random.default_rng(seed)
    die = partitioned_die(sms=40, slices=24, seed=seed)
    for grid in die.cycles.values():  # Two slices as close as the closest real ones.
        grid[:, 2] = grid[:, 0] + 0.3
    lines, reps, noise = rng.choice([40, 100, 400]), rng.integers(1, 4), 10 ** rng.uniform(-1.5, 1)
    slices = find_slices(die.measure(lines, reps, noise, seed)[0])
    assert slices.status != "resolved" or slices.count == die.slices


def test_loads_alone_give_a_lower_bound_and_no_partitions():
    latency, _ = partitioned_die().measure()
    slices = find_slices(replace(latency, cycles={"load": latency.cycles["load"]}))
    assert (slices.status, slices.partitions) == ("lower_bound", None)
    assert "loads only" in slices.reason


def test_few_lines_give_a_lower_bound():
    slices = find_slices(partitioned_die(slices=40).measure(lines=100)[0])
    assert slices.status == "lower_bound"
    assert "too few lines" in slices.reason


def test_heavy_noise_is_unresolved():
    slices = find_slices(partitioned_die().measure(noise=5)[0])
    assert slices.status == "unresolved"
    assert "too noisy" in slices.reason


@pytest.mark.parametrize("fixed_per_cell", [0, 10])
def test_structureless_data_has_no_slices_and_one_partition(fixed_per_cell):
    rng = np.random.default_rng(0)
    cycles = {
        op: 280 + rng.normal(0, fixed_per_cell, (30, 200)) + rng.normal(0, 0.1, (3, 30, 200))
        for op in ("load", "atomic")
    }
    slices = find_slices(LatencyMap(np.arange(30), np.arange(200), cycles))
    assert slices.status == "unresolved"
    assert slices.partitions.sizes == [30]


def test_a_die_like_the_l40_has_one_partition():
    slices = find_slices(additive_die(np.linspace(-25, 25, 24)).measure(lines=600)[0])
    assert (slices.count, slices.status, slices.partitions.sizes) == (24, "resolved", [142])


@pytest.mark.parametrize("apart", [0.0, 0.06])
def test_slices_that_timing_cannot_part_give_a_lower_bound(apart):
    term = np.linspace(-25, 25, 12)
    die = additive_die([*term, term[3] + apart])
    slices = find_slices(die.measure(lines=1024)[0])
    assert (slices.count, slices.status) == (12, "lower_bound")


def test_two_levels_of_sm_or_of_slice_are_not_partitions():
    rng = np.random.default_rng(0)
    noise = 280 + rng.normal(size=(20, 50))
    assert find_partitions(noise + 200 * (np.arange(20) % 2)[:, None]).count == 1
    assert find_partitions(noise + 200 * (np.arange(50) % 2)).count == 1


def test_a_map_too_large_for_one_linkage_gives_the_same_slices(monkeypatch):
    monkeypatch.setattr(clustering, "SAMPLE_LINES", 16)
    latency, truth = partitioned_die(slices=20).measure()
    assert same_grouping(find_slices(latency).of_line, truth)


def test_bad_turns_are_left_out():
    die = partitioned_die()
    latency, _ = die.measure()
    latency.cycles["load"][0, 3, :100] = np.nan
    latency.cycles["atomic"][:, 5, 7] = np.nan
    reduced = reduce_to_slices(latency)
    assert len(reduced.lines.addresses) == 511
    assert (reduced.slices.count, reduced.slices.status) == (die.slices, "resolved")
    assert np.isfinite(reduced.mean("load")).all()


def test_atomics_alone_give_the_partitions_and_a_lower_bound():
    latency, _ = partitioned_die(sms=22).measure()
    slices = find_slices(replace(latency, cycles={"atomic": latency.cycles["atomic"]}))
    assert (slices.count, slices.status, slices.partitions.sizes) == (12, "lower_bound", [12, 10])


def test_atomics_that_were_timed_once_leave_the_count_unconfirmed():
    latency, _ = partitioned_die().measure()
    latency.cycles["atomic"][1:] = np.nan
    assert find_slices(latency).status == "unconfirmed"


def test_a_line_that_matches_no_other_is_set_aside_and_leaves_a_lower_bound():
    latency, truth = partitioned_die().measure()
    slices = find_slices(latency.with_lines((truth != 5) | (np.cumsum(truth == 5) == 1)))
    assert (slices.count, slices.status, slices.lines_set_aside) == (11, "lower_bound", 1)


@pytest.mark.parametrize("noise", [10, 20, 30])
def test_partitions_are_not_mistaken_for_slices_under_heavy_noise(noise):
    assert find_slices(partitioned_die(12, 6).measure(96, 2, noise)[0]).status == "unresolved"


def test_a_slice_that_drew_few_lines_still_counts():
    die = partitioned_die()
    for grid in die.cycles.values():  # It is also in the closest pair.
        grid[:, 2] = grid[:, 0] + 1
    latency, truth = die.measure()
    slices = find_slices(latency.with_lines((truth != 2) | (np.cumsum(truth == 2) <= 7)))
    assert (slices.count, slices.status) == (die.slices, "resolved")
