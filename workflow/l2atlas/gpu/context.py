"""A GPU in use: its kernels, and launches with one resident block on every SM."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from l2atlas.errors import MeasurementError, NotSupportedError
from l2atlas.gpu import compiler
from l2atlas.gpu.devices import Device, attribute, find_device, page_bytes, visible_devices

DeviceArray = Any  # cupy.ndarray, which has no type stubs.


class Kernel:
    """A compiled kernel. It runs on CuPy's current stream."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def __call__(self, blocks: int, threads: int, *arguments: Any, shared_bytes: int = 0) -> None:
        for position, argument in enumerate(arguments):
            # CuPy checks no types: it passes a Python int as 64 bits, and ignores strides.
            if type(argument) in (int, float, bool):
                raise TypeError(f"kernel argument {position} needs a NumPy type of fixed width")
            if hasattr(argument, "flags") and not argument.flags.c_contiguous:
                raise TypeError(f"kernel argument {position} is not contiguous")
        self.function((blocks,), (threads,), arguments, shared_mem=shared_bytes)


class Gpu:
    """Use it while `device` is CuPy's current device, as it is inside `exclusive_gpu`."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.cupy = compiler.import_cupy()
        self.shared = False  # Whether a display or another process is known to use it too.
        self.kernel_hashes: dict[str, str] = {}
        self._modules: dict[tuple[str, bool, str], Any] = {}

    @cached_property
    def page_bytes(self) -> int:
        return page_bytes(self.device.index)

    def attribute(self, name: str) -> int:
        return attribute(self.device.index, name)

    def kernel(
        self, file: str, name: str, *, cooperative: bool = False, defines: str = ""
    ) -> Kernel:
        if (file, cooperative, defines) not in self._modules:
            self._modules[file, cooperative, defines] = self.cupy.RawModule(
                path=str(compiler.cached_cubin(file, self.device.architecture, defines)),
                enable_cooperative_groups=cooperative,
            )
            self.kernel_hashes[file] = compiler.source_hash(file)
        return Kernel(self._modules[file, cooperative, defines].get_function(name))

    @property
    def shared_bytes_of_lone_block(self) -> int:
        """So much dynamic shared memory that no two blocks fit on one SM."""
        return self.attribute("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR") // 2 + 1024

    def kernel_per_sm(self, file: str, name: str, threads: int = 1) -> Callable[..., None]:
        """A kernel that launches as exactly one block on each SM, all resident at once.

        Each block asks for over half of an SM's shared memory, so that no two fit on one, and the
        launch is cooperative, so that all start together. That memory is taken from L1.
        """
        if not self.attribute("COOPERATIVE_LAUNCH"):
            raise NotSupportedError("the GPU has no cooperative launch")
        kernel = self.kernel(file, name, cooperative=True)
        shared_bytes = self.shared_bytes_of_lone_block
        kernel.function.max_dynamic_shared_size_bytes = shared_bytes
        blocks_per_sm = self.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
            kernel.function.kernel.ptr, threads, shared_bytes
        )
        if blocks_per_sm != 1:
            raise MeasurementError(f"an SM would hold {blocks_per_sm} blocks of {name}, not one")
        sms = self.device.sms
        return lambda *arguments: kernel(sms, threads, *arguments, shared_bytes=shared_bytes)

    def seconds(self, launch: Callable[[], object]) -> float:
        """Run `launch`, wait for it, and return the time that the GPU spent on it."""
        start, stop = self.cupy.cuda.Event(), self.cupy.cuda.Event()
        start.record()
        launch()
        stop.record()
        stop.synchronize()
        return float(self.cupy.cuda.get_elapsed_time(start, stop)) / 1e3

    def zeroed_structs(self, count: int, struct: np.dtype[Any]) -> DeviceArray:
        """Room for C structs; read them back with `.get().view(struct)`."""
        return self.cupy.zeros(count * struct.itemsize, np.uint8)


@cache
def open_gpu(index: int) -> Gpu:
    """One for each CUDA device, so that its kernels are loaded once."""
    return Gpu(find_device(visible_devices(), index))
