"""Adds the kernels of topology and sm_identity, and CUDA IPC, to the synthetic GPU.

As `sitecustomize` on PYTHONPATH it also reaches the second process that sm_identity starts.
SYNTHETIC_LACKS may name `ipc`, `clusters` or `sharing`.
"""

import ctypes
import os
import sys
from types import SimpleNamespace

import cupy
import numpy as np
import synthetic
from cuda.bindings import driver

from tests.planted_identity import planted_gpcs, single_loads

LACKS = os.environ.get("SYNTHETIC_LACKS", "")
SHARED_BYTES = 1 << 22
shared = {}  # This process's address of the parent's allocation, and its physical one.


def physical(addresses):
    if not shared:
        return addresses
    addresses = np.asarray(addresses, np.int64)
    inside = (addresses >= shared["here"]) & (addresses < shared["here"] + SHARED_BYTES)
    return np.where(inside, addresses - shared["here"] + shared["there"], addresses)


def time_single_loads(turns, lines, line_count, loads, warm_up, zero, cycles):
    windows = np.zeros((len(cycles), line_count, 2))
    synthetic.KERNELS["time_load"](turns, lines, line_count, 1, loads, zero, windows)
    die = synthetic.planted()
    turn_of_sm = synthetic._memory(turns[0]["turn_of_sm"], turns[0]["sm_limit"], np.int32)[die.sms]
    timed = single_loads(die, synthetic.slice_of(lines), loads, synthetic.rng)
    cycles[turn_of_sm[turn_of_sm >= 0]] = timed[turn_of_sm >= 0]


def read_counters(readings):
    die = synthetic.planted()
    readings[:] = np.column_stack([die.sms, 10**6 * (1 + planted_gpcs(die)), 0 * die.sms])


def clusters(sms):
    die = synthetic.planted()
    gpcs = planted_gpcs(die)
    if sms.shape[1] > np.bincount(gpcs).max():
        raise synthetic.CudaError("cudaErrorInvalidClusterSize")
    for row, gpc in zip(sms, synthetic.rng.choice(gpcs, len(sms)), strict=True):
        row[:] = synthetic.rng.choice(die.sms[gpcs == gpc], len(row))


class Memory:
    def __init__(self, size):
        self.bytes = synthetic.allocate(size, np.uint8)
        self.ptr = self.bytes.ctypes.data


class Array(cupy.ndarray):
    def __new__(cls, count, dtype, pointer):
        raw = (ctypes.c_uint64 * count).from_address(pointer)
        return np.frombuffer(raw, dtype).view(cls)


def get_handle(pointer):
    if LACKS == "ipc":
        raise synthetic.CudaError("cudaErrorNotSupported")
    lead = -pointer % synthetic.PAGE_BYTES
    return (int(synthetic._physical(pointer + lead)) - lead).to_bytes(8, signed=True)


def open_handle(handle):
    shared["memory"] = Memory(SHARED_BYTES)
    shared.update(here=shared["memory"].ptr, there=int.from_bytes(handle, signed=True))
    return shared["here"]


def attribute(name, device, plain=driver.cuDeviceGetAttribute):
    added = {"CLUSTER_LAUNCH": LACKS != "clusters", "COMPUTE_MODE": 3 * (LACKS == "sharing")}
    return (driver.OK, added[name]) if name in added else plain(name, device)


if "second_process" in " ".join(sys.orig_argv):
    synthetic.rng = np.random.default_rng(1)  # Or its noise would repeat the training noise,
    synthetic.allocations += [(0, 0)] * 100  # and its pages would be the parent's.
synthetic.slice_of = lambda addresses, plain=synthetic.slice_of: plain(physical(addresses))
synthetic.KERNELS |= {"time_single_loads": time_single_loads, "read_counters": read_counters}
synthetic.KERNELS |= {f"clusters_of_{size}": clusters for size in (3, 4, 8)}
driver.cuDeviceGetAttribute = attribute
cupy.ndarray, cupy.cuda.Memory = Array, Memory
cupy.cuda.MemoryPointer = lambda memory, offset: memory.ptr + offset
cupy.cuda.UnownedMemory = lambda pointer, *_: SimpleNamespace(ptr=pointer)
vars(cupy.cuda.runtime).update(
    deviceSynchronize=lambda: None,
    ipcGetMemHandle=get_handle,
    ipcOpenMemHandle=open_handle,
    ipcCloseMemHandle=lambda _: shared.clear(),
)
