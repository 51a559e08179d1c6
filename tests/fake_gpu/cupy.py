"""The part of CuPy that l2atlas uses, on host memory."""

from types import SimpleNamespace

import numpy as np
import synthetic

__version__ = "0.synthetic"

if synthetic.setting("broken") == "cupy":
    raise ImportError("No module named 'cupy'")


class ndarray(np.ndarray):
    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)

    def get(self):
        return np.array(self)


def zeros(shape, dtype):
    return synthetic.allocate(shape, dtype).view(ndarray)


def asarray(values):
    return np.array(values).view(ndarray)


class _Function:
    kernel = SimpleNamespace(ptr=0)

    def __init__(self, name):
        self._emulation = synthetic.KERNELS[name]

    def __call__(self, grid, block, arguments, shared_mem):
        self._emulation(*arguments)


class RawModule:
    def __init__(self, path, enable_cooperative_groups):
        self.get_function = _Function


class _Event:
    def record(self):
        self.ns = synthetic.state["elapsed_ns"]

    def synchronize(self):
        pass


def _nvrtc_version():
    if synthetic.setting("broken") == "nvrtc":
        raise RuntimeError("CuPy failed to load libnvrtc.so")
    return 0, 0


cuda = SimpleNamespace(
    Device=lambda i: SimpleNamespace(
        use=lambda: synthetic.state.update(device=i, has_context=True)
    ),
    Event=_Event,
    get_elapsed_time=lambda start, stop: (stop.ns - start.ns) / 1e6,
    runtime=SimpleNamespace(CUDARuntimeError=synthetic.CudaError),
    memory=SimpleNamespace(OutOfMemoryError=MemoryError),
    driver=SimpleNamespace(
        CUDADriverError=synthetic.CudaError,
        occupancyMaxActiveBlocksPerMultiprocessor=lambda *_: 1,
    ),
    nvrtc=SimpleNamespace(
        getVersion=_nvrtc_version,
        createProgram=lambda *_: 0,
        compileProgram=lambda *_: None,
        getCUBIN=lambda _: b"",
        destroyProgram=lambda _: None,
    ),
)
