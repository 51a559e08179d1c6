"""The CUDA driver calls that l2atlas uses."""

from enum import IntEnum
from types import SimpleNamespace

import synthetic


class CUresult(IntEnum):
    CUDA_SUCCESS = 0
    CUDA_ERROR_NO_DEVICE = 100
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803


class _Names:
    def __getattr__(self, name):
        return name.removeprefix("CU_DEVICE_ATTRIBUTE_")


OK = CUresult.CUDA_SUCCESS
CUdevice_attribute = CUmemAllocationType = CUmemLocationType = _Names()
CUmemAllocationGranularity_flags = _Names()


def cuInit(flags):
    if synthetic.setting("broken") == "driver":
        return (CUresult.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,)
    return (OK if synthetic.visible_dies() else CUresult.CUDA_ERROR_NO_DEVICE,)


def cuDriverGetVersion():
    return OK, 13000


def cuDeviceGetCount():
    return OK, len(synthetic.visible_dies())


def cuDeviceGet(index):
    return OK, index


def cuDeviceGetName(length, device):
    return OK, b"Synthetic S1" + b" MIG 1g.10gb" * synthetic.setting("mig") + b"\0   "


def cuDeviceGetUuid(device):
    return OK, synthetic.uuid_of(synthetic.visible_dies()[device])


def cuDeviceGetAttribute(name, device):
    return OK, {
        "MULTIPROCESSOR_COUNT": len(synthetic.setting("sm_ids")),
        "PCI_BUS_ID": 0x17 + device,
        "MPS_ENABLED": synthetic.setting("mps"),
        "L2_CACHE_SIZE": 1 << 20,
        "COMPUTE_CAPABILITY_MAJOR": 9,
        "COOPERATIVE_LAUNCH": synthetic.setting("broken") != "cooperative",
        "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": 1 << 16,
    }.get(name, 0)


def cuDevicePrimaryCtxGetState(device):
    return OK, 0, synthetic.state["has_context"]


def CUmemAllocationProp():
    return SimpleNamespace(location=SimpleNamespace())


def cuMemGetAllocationGranularity(properties, option):
    return OK, synthetic.PAGE_BYTES
