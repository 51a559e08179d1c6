"""Displays and other processes: which are refused, which are marked, and what is screened out."""

import numpy as np
import pytest

from l2atlas.errors import BusyError
from l2atlas.experiments.makespan import workloads
from l2atlas.experiments.makespan.policies import Contest
from l2atlas.experiments.shared.probing import observe
from l2atlas.gpu import chase_rows
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.devices import visible_devices
from l2atlas.gpu.exclusive import exclusive_gpu
from l2atlas.observations.chases import curve
from l2atlas.placement import LINE_BYTES, map_buffer
from tests.fake_gpu.kernels import chase
from tests.fake_gpu.probes import findings_of, observed, open_job
from tests.fake_gpu.profiles import PROFILES

SMALL = {"map": {"lines": 128, "launches": 2}}
NEVER_RESTS = {"neighbour_hz": 250, "neighbour_ns": 2_000_000}


@pytest.mark.parametrize(
    "others",
    [
        {"other_processes": 1},
        {"other_processes": 1, "drawing_processes": 1},
        {"other_processes": 1, "nvml_hides": "others", **NEVER_RESTS},
        {"nvml_hides": "all", **NEVER_RESTS},
    ],
    ids=["listed", "beside a desktop", "in a container", "under WSL"],
)
def test_a_busy_gpu_is_refused_unless_allowed(fake_gpu, tmp_path, others):
    fake_gpu(**others)
    with pytest.raises(BusyError, match="allow_busy"):
        observed("map", tmp_path, **SMALL)
    with open_job("map", allow_busy=True) as job:
        assert job.gpu.seen_busy


@pytest.mark.parametrize(
    ("others", "display", "busy"),
    [
        ({"nvml_hides": "all"}, False, False),
        ({"display": True}, True, False),
        ({"drawing_processes": 2}, True, False),
        ({"drawing_processes": 1, "neighbour_hz": 60}, True, True),
        ({"nvml_hides": "all", "neighbour_hz": 30}, False, True),
    ],
    ids=str,
)
def test_light_use_stops_nothing_and_is_recorded(fake_gpu, tmp_path, others, display, busy):
    fake_gpu(**others)
    provenance = observed("map", tmp_path, **SMALL).provenance
    assert (provenance.device.display, provenance.busy) == (display, busy)


def test_a_gpu_has_one_user_at_a_time(fake_gpu):
    fake_gpu()
    [device] = visible_devices()
    with exclusive_gpu(device), pytest.raises(BusyError, match="another l2atlas process"):
        exclusive_gpu(device, wait=False).__enter__()
    with exclusive_gpu(device, wait=False) as gpu:
        assert gpu.device == device


def test_a_hidden_process_that_starts_during_a_probe_is_recorded(fake_gpu):
    machine = fake_gpu(nvml_hides="others")
    with open_job("map", **SMALL) as job:
        machine.settings.neighbour_hz = 60
        assert next(observe(job))[0].busy


def test_the_capacity_curve_beside_a_display_is_the_planted_one(fake_gpu, tmp_path, monkeypatch):
    machine = fake_gpu(**PROFILES["a100"], neighbour_hz=60)

    def worst_excess(observation):
        sizes, cycles = curve(observation.columns, series="sampled")
        return np.max(cycles / [chase.latency(machine, size, chase.L1_BYTES) for size in sizes] - 1)

    beside = observed("capacity", tmp_path, preset="quick")
    assert beside.provenance.busy
    assert worst_excess(beside) < 0.001
    assert findings_of(beside).value("capacity_sampling_error") is None

    monkeypatch.setattr(chase_rows, "_TRIES_IF_SHARED", 1)
    assert worst_excess(observed("capacity", tmp_path, preset="quick")) > 0.1


def test_stability_beside_a_display_has_its_figure(fake_gpu, tmp_path):
    fake_gpu(**PROFILES["a100"], neighbour_hz=60)
    assert (
        findings_of(observed("stability", tmp_path, preset="quick")).value("stability_r") > 0.9999
    )


def test_makespan_trials_beside_a_display_take_their_idle_time(fake_gpu):
    machine = fake_gpu(display=True)
    with open_job("makespan", makespan={"steps": 256}) as job:
        buffer = ChainBuffer(job.gpu, 1 << 18)
        lines = LINE_BYTES * np.arange(12 * 96)
        workload = workloads.one_line_each(buffer, lines, len(lines))
        contest = Contest(job, map_buffer(buffer.words), workload, "load", 1)

        def times(trials=6):
            return [int(rows["measured"][0]) for rows in contest.run("policy", ["equal"], trials)]

        idle = times()
        machine.settings.neighbour_hz = 60
        assert times() == pytest.approx(idle, rel=0.002)
        job.gpu.shared = False
        assert max(times(16)) > 1.05 * max(idle)  # A few trials can all fall between frames.
