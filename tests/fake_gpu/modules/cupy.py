"""The part of CuPy that l2atlas uses, on host memory."""

import contextlib
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tests.fake_gpu import memory
from tests.fake_gpu.machine import CudaError, current

__version__ = "0.synthetic"
PRODUCER_STREAM = 7

if current().settings.broken == "cupy":
    raise ImportError("No module named 'cupy'")


class ndarray(np.ndarray):
    def __new__(cls, count, dtype, pointer):
        array = memory.at(pointer.ptr, count, dtype).view(cls)
        array.allocation = pointer.mem
        return array

    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)

    @property
    def __cuda_array_interface__(self):
        return {
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": None if self.flags.c_contiguous else self.strides,
            "data": (self.data.ptr, False),
            "stream": PRODUCER_STREAM,
        }

    def get(self):
        return np.array(self)

    def set(self, values):
        self[...] = values


def zeros(shape, dtype):
    return current().memory.allocate(shape, dtype).view(ndarray)


def asarray(values):
    return np.array(values).view(ndarray)


class RawModule:
    def __init__(self, path, enable_cooperative_groups):
        source = Path(path).name.partition("-")[0]
        self._kernels = import_module(f"tests.fake_gpu.kernels.{source}")

    def get_function(self, name):
        def launch(grid, block, arguments, shared_mem):
            current().before_launch(name)
            current().grid = *grid, *block
            emulation(current(), *arguments)

        emulation = getattr(self._kernels, name)
        launch.kernel = SimpleNamespace(ptr=0)
        return launch


class _Device(contextlib.nullcontext):
    def use(self):
        current().device, current().has_context = self.enter_result, True


class _Stream(contextlib.nullcontext):
    ptr = 0

    def __init__(self, non_blocking=False):
        super().__init__(self)

    def use(self):
        pass

    def synchronize(self):
        pass


class _Event:
    done = True

    def __init__(self, disable_timing=False):
        pass

    def record(self):
        self.ns = current().clock.ns

    def synchronize(self):
        pass


class _Memory:
    def __init__(self, size):
        self.bytes = current().memory.allocate(size, np.uint8)
        self.ptr = self.bytes.ctypes.data


_FREE_BYTES = 1 << 26  # Too little for locality, whose kernels have no stand-ins.
_IPC_BYTES = 1 << 22
_opened = {}


def _ipc_handle(pointer):
    """It holds the allocation's physical address."""
    gpu = current()
    if gpu.settings.lacks == "ipc":
        raise CudaError("cudaErrorNotSupported")
    lead = -pointer % gpu.settings.page_bytes
    return (int(gpu.memory.physical(pointer + lead)) - lead).to_bytes(8, signed=True)


def _open_ipc_handle(handle):
    opened = _Memory(_IPC_BYTES)
    _opened[opened.ptr] = opened
    current().memory.place(opened.ptr, opened.ptr + _IPC_BYTES, int.from_bytes(handle, signed=True))
    return opened.ptr


def _nvrtc_version():
    if current().settings.broken == "nvrtc":
        raise RuntimeError("CuPy failed to load libnvrtc.so")
    return 0, 0


cuda = SimpleNamespace(
    Device=_Device,
    Event=_Event,
    Memory=_Memory,
    MemoryPointer=lambda allocation, offset: SimpleNamespace(
        ptr=allocation.ptr + offset, mem=allocation
    ),
    Stream=_Stream,
    UnownedMemory=lambda pointer, *_: SimpleNamespace(ptr=pointer),
    get_current_stream=_Stream,
    get_elapsed_time=lambda start, stop: (stop.ns - start.ns) / 1e6,
    runtime=SimpleNamespace(
        CUDARuntimeError=CudaError,
        deviceSynchronize=lambda: None,
        getDevice=lambda: current().device,
        memGetInfo=lambda: (_FREE_BYTES, _FREE_BYTES),
        streamIsCapturing=lambda stream: False,
        streamSynchronize=lambda stream: current().synchronized.append(stream),
        pointerGetAttributes=lambda _: SimpleNamespace(
            type=current().settings.memory_type, device=0
        ),
        ipcGetMemHandle=_ipc_handle,
        ipcOpenMemHandle=_open_ipc_handle,
        ipcCloseMemHandle=_opened.pop,
    ),
    memory=SimpleNamespace(OutOfMemoryError=MemoryError),
    driver=SimpleNamespace(
        CUDADriverError=CudaError, occupancyMaxActiveBlocksPerMultiprocessor=lambda *_: 1
    ),
    nvrtc=SimpleNamespace(
        getVersion=_nvrtc_version,
        getSupportedArchs=lambda: current().settings.nvrtc_architectures,
        createProgram=lambda *_: 0,
        compileProgram=lambda *_: None,
        getCUBIN=lambda _: b"",
        destroyProgram=lambda _: None,
    ),
)
