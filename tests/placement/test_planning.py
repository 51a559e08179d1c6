"""The host's side of the library, on a planted layout."""

import gc
import weakref

import numpy as np
import pytest

from l2atlas.errors import InputError
from l2atlas.models.scheduling.occupancy import IN_FLIGHT
from l2atlas.placement import Layout, estimate_gain, header, include_dir, plan_tasks
from l2atlas.placement.race import race
from tests.fake_gpu.modules import cupy
from tests.planted import partitioned_die

SMS = [0, 1, 2, 3, 6, 7, 8, 9]


def planted(size=1 << 18, lead=0, flat=False):
    die = partitioned_die(len(SMS), 8, sm_ids=SMS)
    cycles = {op: np.full_like(grid, 280) if flat else grid for op, grid in die.cycles.items()}
    labels = np.random.default_rng(0).integers(8, size=-(-(size + lead) // 128)).astype(np.uint16)
    partitions = (die.partition_of_sm, die.partition_of_slice)
    return Layout(die.sms, cycles, *partitions, labels, size, lead, 0, 1 << 20, 1500.0, 0.3)


def wide(lines):
    """With enough slices for an SM's threads to spread over."""
    die = partitioned_die(24, 24)
    labels = np.random.default_rng(0).integers(24, size=lines).astype(np.uint16)
    parts = (die.sms, die.cycles, die.partition_of_sm, die.partition_of_slice, labels)
    return Layout(*parts, 128 * lines, 0, 0, 1 << 26, 1500.0, 0.3)


def queues_of(plan):
    tasks, first = plan.queues()
    return np.split(tasks, first[1:-1])


def test_offsets_count_from_the_buffer_not_from_its_first_line():
    layout = planted(size=400, lead=100)
    assert layout.lines().tolist() == [28, 156]
    assert np.array_equal(layout.slices_of([27, 28, 399]), layout.slice_of_line[[0, 1, 3]])


def test_lines_near_an_sm_come_nearest_first():
    layout = planted()
    row = layout.latency("atomic")[SMS.index(7)]
    near = row[layout.slices_of(layout.lines_near(7, 600, "atomic"))]
    assert np.array_equal(near, np.sort(row[layout.slice_of_line])[:600])


def test_dealt_lines_are_distinct_and_in_the_sms_partition():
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
        indices = np.flatnonzero(layout.partition_of_slice == partition)
        assert np.array_equal(np.unique(slices[plan.sm_of_task == sm]), indices)


@pytest.mark.parametrize("op", ["load", "atomic"])
@pytest.mark.parametrize("threads", [8, 32, 128, 2048])
def test_told_the_occupancy_no_sm_crowds_a_slice(op, threads):
    layout = wide(24 * threads * 4)
    offsets = layout.lines()[np.argsort(layout.slice_of_line)]  # The worst order.
    plan, slices = (
        plan_tasks(layout, offsets, op, threads_per_sm=threads),
        layout.slices_of(offsets),
    )
    assert sorted(plan.queues()[0]) == list(range(len(offsets)))

    def crowd(plan):
        return np.mean(
            [np.bincount(slices[indices[:threads]]).max() for indices in queues_of(plan)]
        )

    assert (
        crowd(plan) <= 1.3 * max(IN_FLIGHT, threads / 12) < crowd(plan_tasks(layout, offsets, op))
    )


def test_far_atomics_share_the_last_rounds_of_their_sm():
    layout = wide(4000)
    home = layout.partition_of_slice[layout.slice_of_line]
    offsets = layout.lines()[(home == 0) | (np.arange(4000) % 5 > 0)]
    plan = plan_tasks(layout, offsets, "atomic", threads_per_sm=16)
    far = layout.partition_of_slice[layout.slices_of(offsets)]
    far = far != layout.partition_of_sm[plan.sm_of_task]
    assert far.any()
    assert all(np.all(np.diff(far[indices].astype(int)) >= 0) for indices in queues_of(plan))


def test_one_round_of_tasks_stays_one_round_and_gains_nothing():
    layout = wide(24 * 32)
    plan = plan_tasks(layout, layout.lines(), "atomic", threads_per_sm=32)
    assert np.bincount(plan.sm_of_task).max() == 32
    assert not estimate_gain(layout, layout.lines(), "atomic", 256, threads_per_sm=32).worth_it


def test_an_estimate_states_its_occupancy():
    layout = wide(24 * 8 * 16)
    gain = estimate_gain(layout, layout.lines(), "atomic", 256, threads_per_sm=8)
    assert (gain.worth_it, gain.threads_per_sm) == (True, 8)
    assert "threads_per_sm=8" in gain.reason


def test_an_equal_split_counts_tasks_and_the_best_without_a_map_knows_their_steps():
    layout = planted(flat=True)
    steps = np.repeat([3000, 1000], 512)  # By count, half the SMs get 1.5 times the mean.
    gain = estimate_gain(layout, layout.lines()[:1024], "load", steps)
    assert gain.cut_against_split == pytest.approx(1 - 1 / 1.5, abs=0.02)
    assert gain.cut_against_queue == pytest.approx(0, abs=0.02)
    assert not gain.worth_it


def test_an_estimate_does_not_count_on_where_the_blocks_of_a_split_land():
    layout = planted()
    near_if_in_order = layout.deal_lines(64, "atomic").ravel()
    assert estimate_gain(layout, near_if_in_order, "atomic", 256).cut_against_split > 0.2


@pytest.mark.parametrize(("threads", "steps"), [(1, [200, 300]), (8, [256])])
def test_few_tasks_for_each_thread_get_no_figure(threads, steps):
    def gain(rounds):
        layout = wide(24 * threads * rounds)
        each = np.resize(steps, len(layout.lines()))
        return estimate_gain(layout, layout.lines(), "atomic", each, threads_per_sm=threads)

    assert (gain(3).worth_it, gain(3).cut_against_split) == (False, None)
    assert "luck" in gain(3).reason
    assert gain(4).worth_it


def test_few_equal_tasks_on_one_thread_leave_nothing_to_luck():
    layout = wide(24 * 2)
    assert estimate_gain(layout, layout.lines(), "atomic", 256).worth_it


def test_tasks_that_crowd_one_line_get_no_figure():
    gain = estimate_gain(planted(), np.zeros(4096, int), "atomic", 256, threads_per_sm=32)
    assert (gain.worth_it, gain.cut_against_split) == (False, None)
    assert "few slices" in gain.reason


def test_an_argument_keeps_the_memory_that_it_points_to(fake_gpu):
    fake_gpu()
    plan = plan_tasks(planted(), [0, 128])
    argument, tasks = plan.argument(), weakref.ref(plan._on_device[0])
    del plan
    gc.collect()
    assert tasks().data.ptr == argument["tasks"][0]


def test_steps_and_offsets_may_be_on_the_gpu(fake_gpu):
    fake_gpu()
    layout, steps = planted(), np.arange(64)
    offsets = layout.lines()[:64]
    on_gpu = plan_tasks(layout, cupy.asarray(offsets), steps=cupy.asarray(steps))
    assert np.array_equal(on_gpu.sm_of_task, plan_tasks(layout, offsets, steps=steps).sm_of_task)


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
        (planted(), {"other_cycles": 900, "threads_per_sm": 32}, "other work"),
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
        (lambda m: plan_tasks(m, [0], threads_per_sm=np.nan), "at least 1"),
        (lambda m: race([], [], 1), "a variant on each side"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(planted())


def test_the_header_stands_alone():
    assert '#include "' not in header()
    assert (include_dir() / "l2atlas_plan.cuh").is_file()
