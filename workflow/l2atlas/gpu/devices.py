"""Finding GPUs through the CUDA driver, without creating a context on any."""

import hashlib
import os
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from l2atlas.errors import GpuError

_PCI_DEVICES = Path("/sys/bus/pci/devices")
# Under WSL, Linux sees no PCI device. /dev/dxg is there for a GPU of any maker, so NVIDIA's
# library must be there too.
_DRIVER_FILES = (["/dev/nvidiactl"], ["/dev/dxg", "/usr/lib/wsl/lib/libcuda.so.1"])
_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"
_WITHOUT_GPU = "To analyse stored observations without measuring, pass `--config devices=none`."
INSTALL_ADVICE = (
    "Run ./reproduce, or install l2atlas with the extra (`cuda12` or `cuda13`) that matches the "
    "CUDA version shown by nvidia-smi."
)


@dataclass(frozen=True)
class Device:
    index: int
    model: str
    uuid: str = field(repr=False)  # Never stored: observations hold only its hash.
    sms: int
    l2_bytes: int
    compute_capability: tuple[int, int]
    mig: bool

    @property
    def architecture(self) -> int:
        """As in sm_90."""
        major, minor = self.compute_capability
        return 10 * major + minor

    @property
    def die(self) -> str:
        return hashlib.sha256(uuid.UUID(self.uuid).bytes).hexdigest()[:8]

    @property
    def nvml_uuid(self) -> str:
        """As nvidia-smi prints it, and CUDA_VISIBLE_DEVICES takes it."""
        return f"{'MIG' if self.mig else 'GPU'}-{self.uuid}"

    @property
    def name(self) -> str:
        """The model and the die id, as in `h100-3f2a9c1d`."""
        return f"{_model_in_name(self.model)}{'mig' if self.mig else ''}-{self.die}"


def _model_in_name(model: str) -> str:
    """`NVIDIA H100 80GB HBM3` becomes `h100`, and `NVIDIA GeForce RTX 5090` `rtx5090`."""
    words = [w for w in re.findall(r"[a-z0-9]+", model.lower()) if w not in ("nvidia", "geforce")]
    numbered = next((i for i, word in enumerate(words) if re.search(r"\d", word)), len(words))
    return "".join(words[: numbered + 1]) or "gpu"


@cache
def driver() -> Any:
    """The module of CUDA driver calls; pass what they return to `checked`."""
    try:
        from cuda.bindings import driver as bindings
    except ImportError as error:
        raise GpuError(f"cuda-bindings is not installed. {INSTALL_ADVICE}") from error
    return bindings


def checked(result: tuple[Any, ...]) -> Any:
    """The value of a cuda-bindings call, which returns its status first."""
    status, *values = result
    if int(status) != 0:
        raise GpuError(f"a CUDA call failed with {status.name}")
    return values[0] if len(values) == 1 else tuple(values)


def sleep_while_waiting(index: int) -> None:
    """By default, a thread that waits for the GPU keeps its core busy."""
    cuda = driver()
    sleeps = cuda.CUctx_flags.CU_CTX_SCHED_BLOCKING_SYNC
    checked(cuda.cuDevicePrimaryCtxSetFlags(checked(cuda.cuDeviceGet(index)), sleeps))


def attribute(index: int, name: str) -> int:
    """A device attribute, named without the `CU_DEVICE_ATTRIBUTE_` prefix."""
    cuda = driver()
    key = getattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(checked(cuda.cuDeviceGetAttribute(key, checked(cuda.cuDeviceGet(index)))))


def optional_attribute(index: int, name: str) -> int | None:
    """None if this driver, or this version of the bindings, does not know the attribute."""
    try:
        return attribute(index, name)
    except (AttributeError, GpuError):
        return None


def pci_address(device: Device) -> str:
    """As lspci prints it; empty if the driver does not say."""
    parts = [optional_attribute(device.index, f"PCI_{n}_ID") for n in ("DOMAIN", "BUS", "DEVICE")]
    domain, bus, slot = parts
    return "" if None in parts else f"{domain:04x}:{bus:02x}:{slot:02x}.0"


def page_bytes(index: int) -> int:
    """The size of the device's pages; within one, virtual and physical offsets are equal."""
    cuda = driver()
    properties = cuda.CUmemAllocationProp()
    properties.type = cuda.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    properties.location.type = cuda.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    properties.location.id = index
    smallest = cuda.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
    return int(checked(cuda.cuMemGetAllocationGranularity(properties, smallest)))


def has_nvidia_hardware() -> bool:
    return any(all(Path(file).exists() for file in files) for files in _DRIVER_FILES) or any(
        (device / "vendor").read_text().strip() == _NVIDIA_VENDOR
        and (device / "class").read_text().startswith(_DISPLAY_CLASS)
        for device in _PCI_DEVICES.glob("*")
    )


def visible_devices() -> list[Device]:
    """The GPUs that CUDA shows. Raises GpuError if there is one that it cannot reach."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    try:
        cuda = driver()
        _start_driver(cuda)
    except GpuError as error:
        if has_nvidia_hardware():
            raise GpuError(f"this machine has an NVIDIA GPU, but {error} {_WITHOUT_GPU}") from error
        return []
    return [_describe(cuda, index) for index in range(checked(cuda.cuDeviceGetCount()))]


def find_device(devices: Sequence[Device], wanted: int | str) -> Device:
    """The device with this CUDA index, name, die id or UUID."""
    for device in devices:
        known_as = (str(device.index), device.name, device.die, device.uuid)
        if str(wanted).removeprefix("GPU-").removeprefix("MIG-") in known_as:
            return device
    present = ", ".join(f"{device.index} ({device.name})" for device in devices) or "none"
    raise GpuError(
        f"device {wanted!r} is not present (visible devices: {present}). "
        "Choose a visible one, or check CUDA_VISIBLE_DEVICES and nvidia-smi."
    )


def _start_driver(cuda: Any) -> None:
    try:
        checked(cuda.cuInit(0))
    except (GpuError, RuntimeError, OSError) as error:
        if "CUDA_ERROR_NO_DEVICE" in str(error):
            raise GpuError(
                "CUDA shows no device. Check CUDA_VISIBLE_DEVICES against `nvidia-smi -L`, that "
                "the job or container was given a GPU, and that a GPU in MIG mode has an instance."
            ) from error
        raise GpuError(
            f"its driver does not work ({str(error).splitlines()[0]}). Check nvidia-smi and "
            "CUDA_VISIBLE_DEVICES; reinstall the driver, or reboot after an update of it."
        ) from error


def _describe(cuda: Any, index: int) -> Device:
    handle = checked(cuda.cuDeviceGet(index))
    model = checked(cuda.cuDeviceGetName(256, handle)).split(b"\0")[0].decode()
    # Before CUDA 13, the plain call gives a MIG instance the UUID of its whole GPU.
    get_uuid = getattr(cuda, "cuDeviceGetUuid_v2", cuda.cuDeviceGetUuid)
    return Device(
        index=index,
        model=model,
        uuid=str(uuid.UUID(bytes=bytes(checked(get_uuid(handle)).bytes))),
        sms=attribute(index, "MULTIPROCESSOR_COUNT"),
        l2_bytes=attribute(index, "L2_CACHE_SIZE"),
        compute_capability=(
            attribute(index, "COMPUTE_CAPABILITY_MAJOR"),
            attribute(index, "COMPUTE_CAPABILITY_MINOR"),
        ),
        mig=" MIG " in model,
    )
