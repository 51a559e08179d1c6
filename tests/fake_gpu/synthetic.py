"""A synthetic GPU behind stand-ins for CuPy, cuda-bindings and NVML.

Putting this folder first on PYTHONPATH makes l2atlas, unchanged, measure a planted die. Only the
kernels of the map are emulated. SYNTHETIC_GPU holds a JSON object with any keys of DEFAULTS.
"""

import ctypes
import json
import os
import time
from functools import cache
from pathlib import Path

import numpy as np

from tests.planted import partitioned_die
from tests.project import uuid_of

DEFAULTS = {
    "dies": ["a"],  # One device each; CUDA_VISIBLE_DEVICES picks among them.
    "nodes": {},  # Slurm node name -> the settings that differ there.
    "busy_dies": [],  # Those that another process computes on.
    "mig": False,
    "mps": False,
    "hold": None,  # A path. While it exists, a probe says so in `<path>.<die>.<pid>` and waits.
    "sm_ids": [0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13],
    "other_processes": 0,
    "display": False,
    "broken": None,  # "driver", "cupy", "nvrtc", "nvml", "cooperative" or "launch".
    "preempt": 0.0,  # Chance per turn that one window is interrupted,
    "migrate": 0.0,  # and that the block ends on another SM.
    "clock_steps": [],  # [first launch, last launch, factor], counting timing launches.
    "crowded_launches": [],  # Those that put two blocks on one SM.
}
MHZ, OVERHEAD, SLICES, PAGE_BYTES = 1500.0, 40, 8, 1 << 16
RECORD = np.dtype([("cycles", "u8"), ("ns", "u8"), ("sm_before", "u4"), ("sm_after", "u4")])

state = {"device": 0, "launches": 0, "elapsed_ns": 0.0, "has_context": False}
rng = np.random.default_rng(0)


def setting(key):
    settings = DEFAULTS | json.loads(os.environ.get("SYNTHETIC_GPU", "{}"))
    return (settings | settings["nodes"].get(os.environ.get("SLURMD_NODENAME"), {}))[key]


def visible_dies():
    dies, wanted = setting("dies"), os.environ.get("CUDA_VISIBLE_DEVICES")
    known = {str(i): d for i, d in enumerate(dies)} | {f"GPU-{uuid_of(d)}": d for d in dies}
    return dies if wanted is None else [known[name] for name in wanted.split(",") if name in known]


@cache
def _planted(die, sm_ids):
    return partitioned_die(len(sm_ids), SLICES, uuid_of(die).int % 2**32, sm_ids)


def planted():
    return _planted(visible_dies()[state["device"]], tuple(setting("sm_ids")))


allocations = []  # (first page, end) of each that holds a page.


def allocate(shape, dtype):
    memory = np.zeros(shape, dtype)
    if memory.nbytes > PAGE_BYTES:
        start = memory.ctypes.data
        allocations.append((start + -start % PAGE_BYTES, start + memory.nbytes))
    return memory


def _physical(addresses):
    """By order of allocation: where the host happens to put it would differ from run to run."""
    physical = addresses = np.asarray(addresses, np.int64)
    for number, (start, end) in enumerate(allocations):
        inside = (start <= addresses) & (addresses < end)
        physical = np.where(inside, (number << 32) + addresses - start, physical)
    return physical.astype(np.uint64)


def slice_of(addresses):
    mixed = (_physical(addresses) >> np.uint64(8)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(40)).astype(int) % SLICES


def _memory(pointer, count, dtype):
    size = int(count) * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(int(pointer)), dtype)


def spin(cycles, records):
    for block, sm in enumerate(planted().sms):
        records.view(RECORD)[block] = (cycles, round(1e3 * int(cycles) / MHZ), sm, sm)


def _wait_while_held():
    if (hold := setting("hold")) and Path(hold).exists():
        Path(f"{hold}.{visible_dies()[state['device']]}.{os.getpid()}").touch()
        deadline = time.monotonic() + 600
        while Path(hold).exists() and time.monotonic() < deadline:
            time.sleep(0.05)


def _time_lines(op, turns, lines, line_count, short_steps, long_steps, zero, windows):
    _wait_while_held()
    if setting("broken") == "launch":
        raise CudaError("cudaErrorLaunchFailure")
    die, turns, launch = planted(), turns[0], state["launches"]
    state["launches"] += 1
    speed = np.prod([f for first, last, f in setting("clock_steps") if first <= launch <= last])
    turn_of_sm = _memory(turns["turn_of_sm"], turns["sm_limit"], np.int32)
    records = _memory(turns["records"], len(windows), RECORD)
    placed = _memory(turns["sm_of_block"], len(die.sms), np.uint32)
    placed[:] = die.sms
    if launch in setting("crowded_launches"):
        placed[0] = placed[1]
    preempt, migrate = setting("preempt"), setting("migrate")
    for row, sm in enumerate(die.sms):
        if (turn := turn_of_sm[sm]) < 0:
            continue
        latency = speed * die.cycles[op][row, slice_of(lines)]
        counts = OVERHEAD + np.outer(latency, [short_steps, long_steps])
        counts = np.rint(counts + rng.normal(0, 3, counts.shape))
        if rng.random() < preempt:
            counts[rng.integers(line_count), rng.integers(2)] += 20_000
        moved = rng.random() < migrate
        windows[turn] = counts + 700 * moved
        ns = 1e3 * counts.sum() / (speed * MHZ)
        records[turn] = (counts.sum(), round(ns), sm, sm + moved)
        state["elapsed_ns"] += ns


class CudaError(RuntimeError):
    pass


KERNELS = {
    "spin": spin,
    "time_load": lambda *arguments: _time_lines("load", *arguments),
    "time_atomic": lambda *arguments: _time_lines("atomic", *arguments),
}
