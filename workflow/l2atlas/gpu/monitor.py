"""What NVML says about a device: sensors, other processes and displays. It only reads."""

from collections.abc import Callable
from typing import Any

import pynvml

from l2atlas.errors import GpuError
from l2atlas.gpu.devices import Device


def _optional(read: Callable[[], Any]) -> Any:
    """None for a reading that this device or this user does not get."""
    try:
        return read()
    except pynvml.NVMLError:
        return None


class Monitor:
    def __init__(self, device: Device) -> None:
        try:
            pynvml.nvmlInit()
            # NVML and CUDA may number devices differently.
            self._handle = pynvml.nvmlDeviceGetHandleByUUID(device.nvml_uuid)
        except pynvml.NVMLError as error:
            raise GpuError(
                f"NVML cannot read {device.name} ({error}). Check that nvidia-smi works; "
                "a driver update needs a reboot."
            ) from error

    def driver_version(self) -> str:
        return str(pynvml.nvmlSystemGetDriverVersion())

    def sensors(self) -> dict[str, int | None]:
        gpu = self._handle
        readers: dict[str, Callable[[], int]] = {
            "sm_mhz": lambda: pynvml.nvmlDeviceGetClockInfo(gpu, pynvml.NVML_CLOCK_SM),
            "memory_mhz": lambda: pynvml.nvmlDeviceGetClockInfo(gpu, pynvml.NVML_CLOCK_MEM),
            "celsius": lambda: pynvml.nvmlDeviceGetTemperature(gpu, pynvml.NVML_TEMPERATURE_GPU),
            "milliwatts": lambda: pynvml.nvmlDeviceGetPowerUsage(gpu),
            "sm_percent": lambda: pynvml.nvmlDeviceGetUtilizationRates(gpu).gpu,
            "memory_percent": lambda: pynvml.nvmlDeviceGetUtilizationRates(gpu).memory,
        }
        return {name: _optional(read) for name, read in readers.items()}

    def millijoules(self) -> int | None:
        """The board's energy so far. It moves in steps, about ten a second."""
        used = _optional(lambda: pynvml.nvmlDeviceGetTotalEnergyConsumption(self._handle))
        return None if used is None else int(used)

    def compute_processes(self) -> list[int] | None:
        """Their ids, or None if NVML will not say. In a container, the host's may be missing.

        One that also draws, such as a remote desktop's daemon, counts as a display instead.
        """
        running = _optional(lambda: pynvml.nvmlDeviceGetComputeRunningProcesses(self._handle))
        if running is None:
            return None
        drawing = self._graphics_processes()
        return [process.pid for process in running if process.pid not in drawing]

    def has_display(self) -> bool:
        active = _optional(lambda: pynvml.nvmlDeviceGetDisplayActive(self._handle))
        return bool(active or self._graphics_processes())

    def _graphics_processes(self) -> set[int]:
        running = _optional(lambda: pynvml.nvmlDeviceGetGraphicsRunningProcesses(self._handle))
        return {process.pid for process in running or ()}
