"""What would stop or disturb a measurement on this host, and what to do about each thing."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from l2atlas.errors import GpuError
from l2atlas.gpu import compiler
from l2atlas.gpu.devices import Device, optional_attribute, visible_devices
from l2atlas.gpu.monitor import Monitor

_PROHIBITED = 2  # CU_COMPUTEMODE_PROHIBITED
_BUSY_PERCENT = 50
_UTILISATION_SECONDS = 1.0  # The longest period over which NVML averages it.
_WAIT_OR_ALLOW = "Wait for that to end, or set allow_busy to measure anyway."


@dataclass(frozen=True)
class Problem:
    kind: str
    effect: Literal["stops", "disturbs"]
    message: str


def check_host() -> tuple[list[Device], list[Problem]]:
    """The visible GPUs, and the problems that concern them all. No context is created."""
    try:
        devices = visible_devices()
    except GpuError as error:
        return [], [Problem("driver", "stops", str(error))]
    if not devices:
        return [], [Problem("no_gpu", "stops", _why_no_gpu())]
    checks: dict[str, Callable[[], object]] = {
        "cupy": compiler.import_cupy,
        "nvrtc": compiler.nvrtc_version,
        "cache": compiler.writable_cache_folder,
    }
    for kind, check in checks.items():
        try:
            check()
        except GpuError as error:
            return devices, [Problem(kind, "stops", str(error))]
    return devices, []


def check_device(device: Device, can_compile: bool) -> Iterator[Problem]:
    if can_compile:
        try:
            compiler.compile_source(compiler.source_of("clock.cu"), device.architecture)
        except GpuError as error:
            yield Problem("nvrtc", "stops", str(error))
    if optional_attribute(device.index, "COMPUTE_MODE") == _PROHIBITED:
        yield Problem(
            "prohibited",
            "stops",
            "its compute mode forbids programs. Ask for `nvidia-smi -c DEFAULT`, or use another.",
        )
    try:
        yield from _other_users(Monitor(device))
    except GpuError as error:
        yield Problem("nvml", "stops", str(error))
    if device.mig:
        yield Problem(
            "mig",
            "disturbs",
            "it is a MIG instance: a part of the die's SMs and L2, with an id of its own and no "
            "persisting L2. To map the whole die, ask for MIG to be off (`nvidia-smi -mig 0`).",
        )
    if optional_attribute(device.index, "MPS_ENABLED"):
        yield Problem(
            "mps",
            "disturbs",
            "it runs under MPS, whose clients share the SMs and L2 and whose server counts as "
            "another process. Stop MPS (`echo quit | nvidia-cuda-mps-control`), or use another.",
        )


def _other_users(monitor: Monitor) -> Iterator[Problem]:
    running = monitor.compute_processes()
    if running:
        yield Problem(
            "busy",
            "stops",
            f"it is busy: another process is computing on it (pids {running}). {_WAIT_OR_ALLOW}",
        )
    elif not monitor.has_display() and (percent := _lasting_utilisation(monitor)):
        yield Problem(
            "busy",
            "stops" if percent >= _BUSY_PERCENT else "disturbs",
            f"it is {percent}% busy with a process that NVML does not list, as in another "
            f"container. {_WAIT_OR_ALLOW}",
        )
    elif running is None:
        yield Problem(
            "unknown_use",
            "disturbs",
            "NVML will not list its processes, as under WSL. Each probe checks by timing instead.",
        )
    if monitor.has_display():
        yield Problem(
            "display",
            "disturbs",
            "it drives a display, and turns that this interrupts are repeated. Leave the desktop "
            "alone while measuring.",
        )


def _lasting_utilisation(monitor: Monitor) -> int | None:
    """A first reading may still count a process that has just ended."""
    if monitor.sensors()["sm_percent"]:
        time.sleep(_UTILISATION_SECONDS)
    return monitor.sensors()["sm_percent"]


def _why_no_gpu() -> str:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES")
    cause = (
        f"CUDA_VISIBLE_DEVICES={hidden!r} shows no GPU. Unset it, or list a GPU in it."
        if hidden is not None
        else "no NVIDIA GPU or driver was found. Install the driver until nvidia-smi works; in a "
        "container, pass the GPU in (`--gpus all`); on a cluster, ask for a GPU node."
    )
    return f"{cause} Without a GPU, `l2atlas run` builds everything from stored observations."
