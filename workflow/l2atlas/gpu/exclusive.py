"""Having a GPU to oneself for the length of a measurement."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from l2atlas.errors import BusyError, GpuError
from l2atlas.gpu import compiler
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import Device, checked, driver
from l2atlas.gpu.interruptions import find_interruptions
from l2atlas.gpu.monitor import Monitor
from l2atlas.progress import say

# This is not $TMPDIR, which differs between users and between cluster jobs on one host.
_LOCK_FOLDER = Path("/tmp")
_BUSY_SHARE = 0.2  # Of the GPU's time. A process that never rests takes half, a desktop a few %.


class ExclusiveGpu(Gpu):
    """A GPU that no other l2atlas process is using, with its sensors."""

    def __init__(self, device: Device, allow_busy: bool) -> None:
        super().__init__(device)
        self.monitor = Monitor(device)
        self.allow_busy = allow_busy
        self.seen_busy = False
        self.shared = self.monitor.has_display()

    def require_idle(self, own_processes: int) -> None:
        """Check NVML's list. Processes are counted, since a container may show the host's ids."""
        running = self.monitor.compute_processes() or []
        if len(running) > own_processes:
            found = f"another compute process is using {self.device.name} (pids {running})"
            self._note_busy(found, refuse=True)

    def require_quiet(self) -> None:
        """Check by timing, which also shows displays and the processes that NVML hides."""
        if not self.seen_busy and (found := find_interruptions(self)):
            per_second, lost_share = found
            self._note_busy(
                f"a display or another process interrupts {self.device.name} "
                f"{per_second:.0f} times a second, for {lost_share:.0%} of the time",
                refuse=lost_share > _BUSY_SHARE,
            )

    def _note_busy(self, found: str, refuse: bool) -> None:
        if refuse and not self.allow_busy:
            raise BusyError(
                f"{found}, which would distort the timing. Wait for it to end, or set "
                "allow_busy to measure anyway."
            )
        if not self.seen_busy:
            say(f"warning: {found}; the observation will say so")
        self.seen_busy = self.shared = True

    def software(self) -> dict[str, str]:
        cuda = checked(driver().cuDriverGetVersion())
        return {
            "driver": self.monitor.driver_version(),
            "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}",
            "nvrtc": compiler.nvrtc_version(),
            "cupy": self.cupy.__version__,
        }


@contextmanager
def _locked(device: Device, wait: bool) -> Iterator[None]:
    lock = FileLock(_LOCK_FOLDER / f"l2atlas-gpu-{device.die}.lock", mode=0o666)  # For all users.
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise BusyError(f"another l2atlas process is using {device.name}") from None
        say(f"waiting for another l2atlas process to finish with {device.name}")
        held = lock.acquire()
    with held:
        yield


@contextmanager
def exclusive_gpu(
    device: Device, *, allow_busy: bool = False, wait: bool = True
) -> Iterator[ExclusiveGpu]:
    """Lock the device, refuse it if it is busy, and make it CuPy's current one.

    It waits for any other l2atlas process that has the device, or raises BusyError if not `wait`.
    """
    with _locked(device, wait):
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
            gpu.require_quiet()
            yield gpu
        except failures as error:
            raise GpuError(
                f"CUDA failed on {device.name}: {error}. `l2atlas devices` checks the set-up."
            ) from error
