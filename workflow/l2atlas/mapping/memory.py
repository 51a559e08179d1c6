"""A caller's CUDA array, checked to be memory that a map can hold for."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.errors import InputError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.mapping.streams import as_cupy_stream, on_device, using
from l2atlas.sizes import LINE_BYTES

DEVICE_MEMORY, _MANAGED_MEMORY = 2, 3  # Of cudaMemoryType.
_DLPACK_CUDA = 2
_ON_HOST = "the array is in host memory; copy it to the GPU first"


@dataclass(frozen=True)
class Memory:
    owner: Any  # Holding it keeps the allocation, and so its physical pages.
    pointer: int
    size: int
    device: int
    producer: int | None  # The stream that may still be writing it, if its library says.
    array: Any = None  # The caller's own object, which may be given other memory later.

    @property
    def lead(self) -> int:
        """Bytes of the first line that come before the memory."""
        return self.pointer % LINE_BYTES

    @property
    def lines(self) -> int:
        return -(-(self.lead + self.size) // LINE_BYTES)

    def addresses(self, lines: Ints) -> Ints:
        """Each line is probed at its start, since the sectors of a line differ a little."""
        return ((self.pointer // LINE_BYTES + lines) * LINE_BYTES).astype(np.uint64)

    def again(self) -> "Memory | None":
        """The same memory with its producer of now; None if the caller's array has left it."""
        try:
            now = borrow(self.array)
        except InputError:
            return None
        same = (now.pointer, now.size, now.device) == (self.pointer, self.size, self.device)
        return now if same else None


def borrow(array: Any) -> Memory:
    """Refuses whatever is not one run of bytes that stays in a GPU's own memory."""
    owner, interface = _exported(array)
    item_bytes = int(interface["typestr"][2:])
    size = math.prod(interface["shape"]) * item_bytes
    if size == 0:
        raise InputError("the array is empty")
    if not _is_dense(interface["shape"], interface.get("strides"), item_bytes):
        raise InputError("the array is not contiguous; map the array that it is a view of")
    pointer = int(interface["data"][0])
    attributes = import_cupy().cuda.runtime.pointerGetAttributes(pointer)
    if attributes.type == _MANAGED_MEMORY:
        raise InputError("managed memory moves between physical pages, so no map of it would hold")
    if attributes.type != DEVICE_MEMORY:
        raise InputError(_ON_HOST)
    return Memory(owner, pointer, size, attributes.device, interface.get("stream"), array)


@contextmanager
def working_on(memory: Memory, stream: Any) -> Iterator[None]:
    """Make the memory's device and the caller's stream current, once earlier writes are done."""
    with on_device(memory.device):
        if memory.producer is not None:
            import_cupy().cuda.runtime.streamSynchronize(memory.producer)
        with nullcontext() if stream is None else using(as_cupy_stream(stream)):
            yield


def _exported(array: Any) -> tuple[Any, dict[str, Any]]:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        return _exported_tensor(torch, array)
    if not hasattr(array, "__cuda_array_interface__"):
        if not hasattr(array, "__dlpack_device__"):
            raise InputError(f"a {type(array).__name__} is not a CUDA array")
        if array.__dlpack_device__()[0] != _DLPACK_CUDA:
            raise InputError(_ON_HOST)
        try:
            array = import_cupy().from_dlpack(array)
        except (BufferError, TypeError) as error:
            raise InputError(f"CuPy cannot take the array ({error}); view it as bytes") from error
    return array, array.__cuda_array_interface__


def _exported_tensor(torch: Any, tensor: Any) -> tuple[Any, dict[str, Any]]:
    """PyTorch's own interface refuses gradients and float8, and names no stream."""
    if not tensor.is_cuda:
        raise InputError(_ON_HOST)
    if tensor.layout != torch.strided:
        raise InputError("the tensor is sparse; map the tensor of its values")
    if tensor.numel() and not tensor.data_ptr():
        raise InputError(f"a {type(tensor).__name__} has no memory; map the tensor that it wraps")
    item_bytes = tensor.element_size()
    # A detached tensor keeps the memory even if `module.to` gives the parameter another.
    return tensor.detach(), {
        "shape": tuple(tensor.shape),
        "strides": tuple(item_bytes * stride for stride in tensor.stride()),
        "typestr": f"|V{item_bytes}",
        "data": (tensor.data_ptr(), False),
        "stream": int(torch.cuda.current_stream(tensor.device).cuda_stream),
    }


def _is_dense(shape: tuple[int, ...], strides: tuple[int, ...] | None, item_bytes: int) -> bool:
    """Whether the elements fill a run of bytes, in any order of the axes."""
    expected = item_bytes
    for stride, length in sorted(zip(strides, shape, strict=True)) if strides else ():
        if length > 1 and stride != expected:
            return False
        expected *= length
    return True
