"""Running a probe on the GPU that the `fake_gpu` fixture has plugged in."""

from contextlib import contextmanager

import numpy as np

from l2atlas.experiments import describe, load_part
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.gpu.devices import visible_devices
from l2atlas.gpu.exclusive import exclusive_gpu
from l2atlas.observations import maps, store
from tests.experiment_runs import job_on, stored


@contextmanager
def open_job(experiment, allow_busy=False, **config):
    with exclusive_gpu(visible_devices()[0], allow_busy=allow_busy) as gpu:
        yield job_on(gpu, experiment, config)


def observed(experiment, folder, **options):
    """The probe's last observation, read back from its file."""
    with open_job(experiment, **options) as job:
        return store.read(stored(job, folder)[-1])


def findings_of(observation):
    name = observation.provenance.experiment
    job = AnalysisJob(name, {name: [observation]}, describe(name).settings().analysis, 0)
    return load_part(name, "analysis").analyse(job)


def largest_error(machine, columns):
    """Of any load from the nearest planted slice, at the clock that most turns recorded."""
    latency = maps.to_latency_map(columns)
    assert latency.sms.tolist() == machine.die.sms.tolist()
    speed = np.nanmedian(maps.turn_mhz(columns)) / machine.settings.mhz
    planted = speed * machine.die.cycles["load"]
    loads = latency.cycles["load"]
    nearest = [
        np.nansum((line[..., None] - planted) ** 2, axis=(0, 1)).argmin()
        for line in np.moveaxis(loads, -1, 0)
    ]
    return np.nanmax(np.abs(loads - planted[:, nearest]))
