"""The state of the synthetic GPU: its die, its memory and its clock."""

import json
import os
import sys
from dataclasses import replace
from functools import cache

import numpy as np

from tests.fake_gpu.clock import Clock
from tests.fake_gpu.memory import Memory
from tests.fake_gpu.settings import Settings
from tests.planted import additive_die, partitioned_die
from tests.project import uuid_of

TIMER_CYCLES = 40  # What a window costs beyond its operations.


class CudaError(RuntimeError):
    pass


class Machine:
    def __init__(self, settings, process=0):
        """Each `process` has its own noise and its own physical pages."""
        self.settings = settings
        self.rng = np.random.default_rng(process)
        self.memory = Memory(settings, first_allocation=100 * process)
        self.clock = Clock(settings)
        self.device, self.has_context = 0, False
        self.grid = None  # The blocks and threads of the running kernel.
        self.warm_lines = set()
        self.synchronized = []  # The streams that were waited for.
        self.before_launch = lambda kernel: None  # Replace it to act at a kernel of some name.

    def visible_dies(self):
        dies, wanted = self.settings.dies, os.environ.get("CUDA_VISIBLE_DEVICES")
        known = {str(i): d for i, d in enumerate(dies)} | {f"GPU-{uuid_of(d)}": d for d in dies}
        return dies if wanted is None else [known[n] for n in wanted.split(",") if n in known]

    @property
    def die(self):
        """The PlantedDie of the current device."""
        name, settings = self.visible_dies()[self.device], self.settings
        return _planted(name, tuple(settings.sm_ids), settings.slices, settings.partitions)

    def latency(self, op, row, slices):
        """Cycles from the die's `row`-th SM to these slices, at the clock of this moment."""
        return self.clock.factor * self.die.cycles[op][row, slices]

    def happens(self, chance):
        return self.rng.random() < chance


@cache
def _planted(name, sm_ids, slices, partitions):
    seed = uuid_of(name).int % 2**32
    if partitions == 1:
        die = additive_die(np.linspace(-25, 25, slices), len(sm_ids), seed)
        return replace(die, sms=np.array(sm_ids))
    return partitioned_die(len(sm_ids), slices, seed, sm_ids)


def _from_environment():
    chosen = json.loads(os.environ.get("SYNTHETIC_GPU", "{}"))
    chosen |= chosen.get("nodes", {}).get(os.environ.get("SLURMD_NODENAME"), {})
    return Machine(Settings(**chosen), process=int("second_process" in " ".join(sys.orig_argv)))


plugged_in = None


def current():
    """Made at first use, from the environment of that moment."""
    global plugged_in
    if plugged_in is None:
        plugged_in = _from_environment()
    return plugged_in
