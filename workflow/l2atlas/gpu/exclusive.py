"""Having a GPU to oneself for the length of a measurement."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from l2atlas.errors import BusyError, GpuError
from l2atlas.gpu import compiler
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import Device, checked, driver
from l2atlas.gpu.monitor import Monitor
from l2atlas.progress import say

# Not $TMPDIR, which differs between users and between cluster jobs on one host.
_LOCK_FOLDER = Path("/tmp")


class ExclusiveGpu(Gpu):
    """A GPU that no other l2atlas process is using, with its sensors."""

    def __init__(self, device: Device, allow_busy: bool) -> None:
        super().__init__(device)
        self.monitor = Monitor(device)
        self.allow_busy = allow_busy
        self.seen_busy = False

    def require_idle(self, own_processes: int) -> None:
        """Count rather than compare ids: in a container NVML gives the host's."""
        running = self.monitor.compute_processes()
        if running is None:
            say(f"warning: NVML will not list the processes on {self.device.name}; keep it idle")
        elif len(running) > own_processes:
            self.seen_busy = True
            found = f"another compute process is using {self.device.name} (pids {running})"
            if not self.allow_busy:
                raise BusyError(
                    f"{found}, which would distort the timing. Wait for it to end, or set "
                    "allow_busy to measure anyway."
                )
            say(f"warning: {found}; the observation will say so")

    def software(self) -> dict[str, str]:
        cuda = checked(driver().cuDriverGetVersion())
        return {
            "driver": self.monitor.driver_version(),
            "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}",
            "nvrtc": compiler.nvrtc_version(),
            "cupy": self.cupy.__version__,
        }


@contextmanager
def _locked(device: Device) -> Iterator[None]:
    path = _LOCK_FOLDER / f"l2atlas-{device.die}.lock"
    # Linux refuses O_CREAT on another user's file in /tmp, even if it may be read.
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o444)
    except FileExistsError:
        descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another l2atlas process to finish with {device.name}")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def exclusive_gpu(device: Device, *, allow_busy: bool = False) -> Iterator[ExclusiveGpu]:
    """Lock the device, refuse it if it is busy, and make it CuPy's current one."""
    with _locked(device):
        gpu = ExclusiveGpu(device, allow_busy)
        cuda = driver()
        _, has_context = checked(
            cuda.cuDevicePrimaryCtxGetState(checked(cuda.cuDeviceGet(device.index)))
        )
        gpu.require_idle(own_processes=int(has_context))
        if gpu.monitor.has_display():
            say(f"warning: {device.name} drives a display; turns that it interrupts are repeated")
        failures = (
            gpu.cupy.cuda.runtime.CUDARuntimeError,
            gpu.cupy.cuda.driver.CUDADriverError,
            gpu.cupy.cuda.memory.OutOfMemoryError,
        )
        try:
            gpu.cupy.cuda.Device(device.index).use()
            yield gpu
        except failures as error:
            raise GpuError(
                f"CUDA failed on {device.name}: {error}. `l2atlas devices` checks the set-up."
            ) from error
