"""The shared launching code and the serial probe, on a real GPU."""

from dataclasses import replace

import numpy as np
import pytest

from l2atlas.gpu import clock, turns
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.observations import maps


def measure(job, lines, reps):
    buffer, offsets = job.self_pointing_lines(lines)
    return job.map_lines(buffer, offsets, reps)


def test_one_block_lands_on_every_sm(gpu):
    assert len(clock.sm_ids(gpu)) == gpu.device.sms


def test_true_clock_matches_nvml(gpu):
    mhz = clock.settle_clock(gpu, 0.002)
    assert mhz == pytest.approx(gpu.monitor.sensors()["sm_mhz"], rel=0.03)


def test_window_length_does_not_change_the_latency(probe_job):
    job = probe_job("map")
    buffer, offsets = job.self_pointing_lines(16)
    means = []
    for loads in (32, 256):
        job = replace(job, timing=replace(job.timing, loads=loads))
        means.append(maps.to_latency_map(job.map_lines(buffer, offsets, 2).columns).mean("load"))
    assert abs(np.mean(means[0] - means[1])) < 0.1


def test_launches_are_short_and_spent_in_loads(probe_job):
    serial = measure(probe_job("map"), 256, 2)
    assert serial.longest_launch_seconds < 0.5
    assert maps.seconds_in_operations(serial.columns) > 0.9 * serial.gpu_seconds
    die = reduce_to_slices(maps.to_latency_map(serial.columns))
    assert 1 < die.slices.count < 256
    assert die.mean("load").min() > 100  # An L1 hit takes about 33.


def test_a_wait_that_cannot_end_times_out(gpu, probe_job, monkeypatch):

    monkeypatch.setattr(turns, "_TIMEOUT_NS", 20_000_000)
    buffer, offsets = probe_job("map").self_pointing_lines(1)
    kernel = turns.TurnKernel(gpu, "map.cu", "time_load")
    order = np.array([kernel.sms[0], kernel.sms[1], kernel.sms[1]])  # Nobody takes turn 1.
    lines, windows = gpu.cupy.asarray(buffer.addresses(offsets)), gpu.cupy.zeros(6, np.uint32)
    steps = (np.int32(1), np.int32(8), np.int32(64), np.uint64(0))
    launch = kernel.run(order, 0, lines, *steps, windows)
    assert launch.stayed_on(order).tolist() == [True, False, False]
