"""The host's side of the library, on a planted layout."""

import numpy as np
import pytest

from l2atlas.errors import InputError
from l2atlas.placement import Layout, estimate_gain, header, include_dir, plan_tasks
from tests.planted import partitioned_die

SMS = [0, 1, 2, 3, 6, 7, 8, 9]


def planted(size=1 << 18, lead=0, flat=False):
    die = partitioned_die(len(SMS), 8, sm_ids=SMS)
    cycles = {op: np.full_like(grid, 280) if flat else grid for op, grid in die.cycles.items()}
    labels = np.random.default_rng(0).integers(8, size=-(-(size + lead) // 128)).astype(np.uint16)
    partitions = (die.partition_of_sm, die.partition_of_slice)
    return Layout(die.sms, cycles, *partitions, labels, size, lead, 0, 1 << 20, 1500.0, 0.3)


def test_offsets_count_from_the_buffer_not_from_its_first_line():
    layout = planted(size=400, lead=100)
    assert layout.lines().tolist() == [28, 156]
    assert np.array_equal(layout.slices_of([27, 28, 399]), layout.slice_of_line[[0, 1, 3]])


def test_lines_near_an_sm_come_nearest_first():
    layout = planted()
    row = layout.latency("atomic")[SMS.index(7)]
    near = row[layout.slices_of(layout.lines_near(7, 600, "atomic"))]
    assert np.array_equal(near, np.sort(row[layout.slice_of_line])[:600])


def test_dealt_lines_are_distinct_and_in_the_own_partition():
    layout = planted()
    lines = layout.deal_lines(200, "atomic")
    assert len(np.unique(lines)) == 200 * len(SMS)
    home = layout.partition_of_slice[layout.slices_of(lines)]
    assert (home == layout.partition_of_sm[:, None]).all()


@pytest.mark.parametrize("tasks", [0, 1, 7, 2000])
def test_each_task_is_queued_once_on_an_sm_that_exists(tasks):
    layout = planted()
    plan = plan_tasks(layout, layout.lines()[:tasks])
    queued, first = plan.queues()
    assert sorted(queued) == list(range(tasks))
    assert np.array_equal(np.repeat(np.arange(10), np.diff(first)), plan.sm_of_task[queued])
    assert set(plan.sm_of_task) <= set(SMS)


def test_a_spread_plan_keeps_the_partition_and_uses_all_its_slices():
    layout = planted()
    slices, plan = layout.slice_of_line, plan_tasks(layout, layout.lines(), spread=True)
    for sm, partition in zip(SMS, layout.partition_of_sm, strict=True):
        own = np.flatnonzero(layout.partition_of_slice == partition)
        assert np.array_equal(np.unique(slices[plan.sm_of_task == sm]), own)


def test_atomics_on_a_partitioned_die_are_worth_placing():
    layout = planted()
    gain = estimate_gain(layout, layout.lines(), "atomic", 256)
    assert gain.worth_it
    assert gain.cut_against_split >= gain.cut_against_queue > 0.2
    assert not estimate_gain(layout, layout.lines(), "atomic", 256, runs=1).worth_it


@pytest.mark.parametrize(
    ("layout", "knobs", "reason"),
    [
        (planted(flat=True), {}, "too little"),
        (planted(), {"other_cycles": 20_000}, "too little"),
        (planted(size=1 << 13), {}, "too little"),  # Claiming the shares costs more.
        (planted(), {"threads_per_sm": 2048}, "throughput"),
        (planted(size=1 << 21), {}, "miss in L2"),
        (planted(), {"steps": 0}, "no work"),
    ],
)
def test_not_worth_it_comes_with_a_reason(layout, knobs, reason):
    gain = estimate_gain(layout, layout.lines(), "atomic", **knobs)
    assert not gain.worth_it
    assert reason in gain.reason


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: plan_tasks(m, [m.size]), "within the buffer"),
        (lambda m: plan_tasks(m, [-1]), "within the buffer"),
        (lambda m: plan_tasks(m, [0.5]), "integers"),
        (lambda m: plan_tasks(m, [[0]]), "one-dimensional"),
        (lambda m: plan_tasks(m, [0], "store"), "'load' or 'atomic'"),
        (lambda m: plan_tasks(m, [0], steps=[1, 2]), "one for each"),
        (lambda m: plan_tasks(m, [0], steps=np.nan), "finite"),
        (lambda m: plan_tasks(m, [0]).argument(0), "shares_per_sm"),
        (lambda m: m.lines_near(4, 1), "no SM 4"),
        (lambda m: m.deal_lines(10_000), "were asked for"),
        (lambda m: estimate_gain(m, [0], threads_per_sm=0), "at least 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(planted())


def test_the_header_stands_alone():
    assert "#include" not in header()
    assert (include_dir() / "l2atlas_plan.cuh").is_file()
