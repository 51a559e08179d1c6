"""The CUDA driver calls that l2atlas uses."""

from enum import IntEnum
from types import SimpleNamespace

from tests.fake_gpu.machine import current
from tests.project import uuid_of


class CUresult(IntEnum):
    CUDA_SUCCESS = 0
    CUDA_ERROR_NO_DEVICE = 100
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803


class _Names:
    def __getattr__(self, name):
        return name.removeprefix("CU_DEVICE_ATTRIBUTE_")


OK = CUresult.CUDA_SUCCESS
CUdevice_attribute = CUmemAllocationType = CUmemLocationType = _Names()
CUmemAllocationGranularity_flags = CUctx_flags = _Names()


def cuInit(flags):
    if current().settings.broken == "driver":
        return (CUresult.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,)
    return (OK if current().visible_dies() else CUresult.CUDA_ERROR_NO_DEVICE,)


def cuDriverGetVersion():
    return OK, 13000


def cuDeviceGetCount():
    return OK, len(current().visible_dies())


def cuDeviceGet(index):
    return OK, index


def cuDeviceGetName(length, device):
    settings = current().settings
    return OK, (settings.model + " MIG 1g.10gb" * settings.mig + "\0   ").encode()


def _instance_uuid(device):
    return OK, uuid_of(current().visible_dies()[device])


def cuDeviceGetUuid(device):
    settings = current().settings
    return (OK, uuid_of("parent")) if settings.mig and settings.cuda12 else _instance_uuid(device)


def __getattr__(name):
    if name == "cuDeviceGetUuid_v2" and current().settings.cuda12:
        return _instance_uuid
    raise AttributeError(name)


def cuDeviceGetAttribute(name, device):
    settings = current().settings
    return OK, {
        "MULTIPROCESSOR_COUNT": len(settings.sm_ids),
        "PCI_BUS_ID": 0x17 + device,
        "MPS_ENABLED": settings.mps,
        "L2_CACHE_SIZE": settings.l2_bytes,
        "COMPUTE_CAPABILITY_MAJOR": settings.compute_capability[0],
        "COMPUTE_CAPABILITY_MINOR": settings.compute_capability[1],
        "COOPERATIVE_LAUNCH": settings.broken != "cooperative",
        "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": 1 << 16,
        "MAX_THREADS_PER_MULTIPROCESSOR": 64,
        "CLUSTER_LAUNCH": settings.lacks != "clusters",
        "MEMORY_CLOCK_RATE": 2_619_000,
        "COMPUTE_MODE": 3 * (settings.lacks == "sharing"),
    }.get(name, 0)


def cuDevicePrimaryCtxGetState(device):
    return OK, 0, current().has_context


def cuDevicePrimaryCtxSetFlags(device, flags):
    return (OK,)


def cuDevicePrimaryCtxRetain(device):
    return OK, device


def cuCtxGetDevice():
    return OK, current().device


def cuCtxGetCurrent():
    return OK, current().device


def cuCtxSetCurrent(context):
    current().device = context
    return (OK,)


_contexts_before = []


def cuCtxPushCurrent(context):
    _contexts_before.append(current().device)
    current().device = context
    return (OK,)


def cuCtxPopCurrent():
    popped, current().device = current().device, _contexts_before.pop()
    return OK, popped


def CUmemAllocationProp():
    return SimpleNamespace(location=SimpleNamespace())


def cuMemGetAllocationGranularity(properties, option):
    return OK, current().settings.page_bytes
