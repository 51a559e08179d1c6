"""A buffer that a child process can open through CUDA IPC, to reach the same physical pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from l2atlas.errors import NotSupportedError
from l2atlas.gpu.buffers import WORD_BYTES, ChainBuffer
from l2atlas.gpu.context import Gpu


class _View(ChainBuffer):
    """A ChainBuffer on memory that it does not allocate."""

    def __init__(self, gpu: Gpu, memory: Any, start: int, size: int) -> None:
        self._cupy, self.size = gpu.cupy, size
        pointer = gpu.cupy.cuda.MemoryPointer(memory, start)
        self.words = gpu.cupy.ndarray(size // WORD_BYTES, np.uint64, pointer)


class ShareableBuffer(_View):
    """Outside CuPy's pool, because a handle names a whole allocation."""

    def __init__(self, gpu: Gpu, size: int) -> None:
        self._memory = gpu.cupy.cuda.Memory(size + gpu.page_bytes)
        self._start = -self._memory.ptr % gpu.page_bytes
        super().__init__(gpu, self._memory, self._start, size)
        self.words.fill(0)

    def ticket(self) -> dict[str, Any] | None:
        """What `opened` needs, as plain data; None where the platform has no CUDA IPC."""
        runtime = self._cupy.cuda.runtime
        runtime.deviceSynchronize()
        try:
            handle = runtime.ipcGetMemHandle(self._memory.ptr)
        except runtime.CUDARuntimeError:
            return None
        return {"handle": handle.hex(), "start": self._start, "size": self.size}


@contextmanager
def opened(gpu: Gpu, ticket: dict[str, Any] | None) -> Iterator[ChainBuffer]:
    """The parent's buffer. Its virtual addresses differ here, so link its chains anew."""
    cuda = gpu.cupy.cuda
    if ticket is None:
        raise NotSupportedError("this platform has no CUDA IPC")
    try:
        base = cuda.runtime.ipcOpenMemHandle(bytes.fromhex(ticket["handle"]))
    except cuda.runtime.CUDARuntimeError as error:
        raise NotSupportedError(f"CUDA IPC failed with {error}") from error
    try:
        memory = cuda.UnownedMemory(base, ticket["start"] + ticket["size"], None, gpu.device.index)
        yield _View(gpu, memory, ticket["start"], ticket["size"])
    finally:
        cuda.runtime.deviceSynchronize()
        cuda.runtime.ipcCloseMemHandle(base)
