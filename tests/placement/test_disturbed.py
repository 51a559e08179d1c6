"""A map is right or refused, whatever the clock and the neighbours do. On the synthetic GPU."""

from types import SimpleNamespace

import numpy as np
import pytest

from l2atlas.errors import DisturbedError
from l2atlas.mapping import fast_map, steadiness
from l2atlas.mapping.fast_map import map_quickly
from l2atlas.placement import map_buffer
from tests.fake_gpu.modules import cupy
from tests.placement.right_maps import assert_right

LAUNCH_NS = 300e3  # The host's time for a launch.
STEP = 15 / 1500  # The smallest change of the SM clock.


@pytest.fixture
def machine(fake_gpu, monkeypatch):
    """Patience runs on the GPU's time, so that no test depends on how fast this host is."""
    gpu = fake_gpu(slices=24)
    gpu.disturb = lambda: None

    def wait(ns):
        gpu.clock.ns += ns

    gpu.before_launch = lambda _: (wait(LAUNCH_NS), gpu.disturb())
    clock = SimpleNamespace(monotonic=lambda: gpu.clock.ns / 1e9, sleep=lambda s: wait(1e9 * s))
    monkeypatch.setattr(steadiness, "time", clock)
    return gpu


@pytest.fixture
def array(machine):
    return cupy.zeros(1 << 18, np.uint8)


def launches_of_a_map(machine, array):
    map_buffer(array)
    return machine.clock.launch + 1


def test_a_lasting_clock_step_at_any_launch_changes_no_label(machine, array):
    rng = np.random.default_rng(0)
    for launch in range(launches_of_a_map(machine, array)):
        factor = 1 + STEP * rng.choice([-15, -1, 1, 3])
        machine.settings.clock_steps = [(machine.clock.launch + 1 + launch, np.inf, factor)]
        mapped = map_buffer(array)
        assert_right(machine, mapped, array)
        assert mapped.holds()


def test_a_passing_clock_dip_changes_no_label(machine, array):
    rng = np.random.default_rng(1)
    for launch in range(launches_of_a_map(machine, array)):
        first = machine.clock.launch + 1 + launch
        factor = 1 - STEP * rng.integers(1, 6)
        machine.settings.clock_steps = [(first, first + rng.integers(4), factor)]
        assert_right(machine, map_buffer(array), array)


def test_a_clock_that_hops_five_times_a_second_is_outrun(machine):
    factors = 1 - STEP * np.random.default_rng(2).integers(6, size=1000)

    def hop():
        machine.settings.clock_factor = factors[int(machine.clock.ns / 0.2e9)]

    machine.disturb, array = hop, cupy.zeros(1 << 21, np.uint8)
    while machine.clock.ns < 1.5e9:
        assert_right(machine, map_buffer(array), array)


def test_a_clock_that_recovers_from_heavy_work_is_waited_for(machine, array):
    rng = np.random.default_rng(3)

    def recover():
        machine.settings.clock_factor = rng.uniform(0.8, 1) if machine.clock.ns < 0.8e9 else 1

    machine.disturb = recover
    assert_right(machine, map_buffer(array), array)


def test_a_clock_that_never_rests_is_blamed_within_two_seconds(machine, array):
    rng = np.random.default_rng(4)
    machine.disturb = lambda: setattr(machine.settings, "clock_factor", rng.uniform(0.8, 1))
    with pytest.raises(DisturbedError, match="moving clock"):
        map_buffer(array)
    assert machine.clock.ns < 2e9


def test_a_busy_stream_is_blamed_within_two_seconds(machine, array, capsys):
    machine.settings.other_traffic = 5.0
    with pytest.raises(DisturbedError, match="other work"):
        map_buffer(array)
    assert machine.clock.ns < 2e9
    assert "one SM at a time" not in capsys.readouterr().err


def test_another_process_is_never_a_reason_for_serial_turns(machine, array, capsys):
    timetable = map_buffer(array)._timetable
    machine.settings.crowding = 8.0
    machine.disturb = lambda: setattr(timetable, "interruptions", timetable.interruptions + 1)
    with pytest.raises(DisturbedError, match="other work"):
        map_quickly(timetable, array.data.ptr + 128 * np.arange(256), np.random.default_rng(0))
    assert "one SM at a time" not in capsys.readouterr().err


@pytest.mark.parametrize("spoilt", [1, 6])
def test_frames_that_empty_l2_are_waited_out(machine, array, capsys, monkeypatch, spoilt):
    """One comes just before each of the first tries, and one always before the try is over."""
    machine.settings.cold_lines, tries, attempt = 100.0, iter(range(spoilt)), fast_map._map_once

    def between_frames(*arguments, **options):
        if next(tries, None) is not None:
            machine.warm_lines.clear()
        try:
            return attempt(*arguments, **options)
        finally:
            machine.warm_lines.clear()

    monkeypatch.setattr(fast_map, "_map_once", between_frames)
    assert_right(machine, map_buffer(array), array)
    assert "one SM at a time" not in capsys.readouterr().err


@pytest.mark.parametrize("cycles", [0.5, 3.0, 100.0])
def test_bursts_of_other_work_give_the_right_map_or_none(machine, array, cycles):
    rng, right = np.random.default_rng(5), 0
    machine.disturb = lambda: setattr(
        machine.settings, "other_traffic", cycles * (rng.random() < 0.05)
    )
    for seed in range(10):
        try:
            assert_right(machine, map_buffer(array, seed=seed), array)
            right += 1
        except DisturbedError:
            pass
    assert right >= 8


@pytest.mark.parametrize(("cycles", "launches"), [(1.0, 1), (1.5, 3), (1.5, 10)])
def test_a_burst_among_the_serial_turns_does_not_shift_the_table(machine, array, cycles, launches):
    rng = np.random.default_rng(6)
    lines = array.data.ptr + 128 * np.arange(256, dtype=np.uint64)
    truth, timetable = machine.memory.slice_of(lines), map_buffer(array)._timetable
    for late in range(3, 21):
        burst = range(machine.clock.launch + late, machine.clock.launch + late + launches)
        machine.disturb = lambda burst=burst: setattr(
            machine.settings, "other_traffic", cycles * (machine.clock.launch in burst)
        )
        found = map_quickly(timetable, lines, rng)
        for op, grid in machine.die.cycles.items():
            assert abs(np.mean(found.cycles[op][:, found.slice_of_line] - grid[:, truth])) < 0.25


@pytest.mark.parametrize("moved", [False, True])
def test_holds_tells_cannot_say_from_moved(machine, array, moved):
    mapped = map_buffer(array)
    machine.settings.page_shift = int(moved)
    machine.settings.other_traffic = 20.0
    assert mapped.holds() is None
    machine.settings.other_traffic, machine.settings.clock_factor = 0.0, 0.8
    assert mapped.holds() is (not moved)
