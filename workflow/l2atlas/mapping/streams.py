"""Working on a caller's stream and device, whichever library made them current."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from l2atlas.errors import InputError
from l2atlas.gpu.compiler import import_cupy
from l2atlas.gpu.devices import checked, driver


@dataclass(frozen=True)
class _Handle:
    value: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.value


def as_cupy_stream(stream: Any) -> Any:
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:
        handle = getattr(stream, "cuda_stream", stream)
    if not isinstance(handle, int | np.integer):
        raise InputError(f"a {type(stream).__name__} is not a CUDA stream")
    return import_cupy().cuda.Stream.from_external(_Handle(int(handle)))


def stream_handle(stream: Any) -> int:
    """By default that of CuPy's current stream."""
    chosen = import_cupy().cuda.get_current_stream() if stream is None else as_cupy_stream(stream)
    return int(chosen.ptr)


@contextmanager
def using(stream: Any) -> Iterator[None]:
    """Make a CuPy stream current. Its own `with` would end by undoing a caller's `use()`."""
    before = import_cupy().cuda.get_current_stream()
    stream.use()
    try:
        yield
    finally:
        before.use()


def is_current(index: int) -> bool:
    """Whether this thread has a context, and it is on that GPU."""
    failed, current = driver().cuCtxGetDevice()
    return not failed and int(current) == index


@contextmanager
def on_device(index: int) -> Iterator[None]:
    """Make a GPU current, and keep the caller's context if it is on that GPU already.

    CuPy calls cudaSetDevice in an array's `get` and `set`, and on leaving `with Device`. That
    replaces a green context, so even the caller's context is pushed, and only that entry is lost.
    """
    cuda = driver()
    if not is_current(index) and import_cupy().cuda.runtime.getDevice() == index:
        # A new thread has no context. CuPy binds one only at its first launch, so this must stay.
        checked(cuda.cuCtxSetCurrent(_primary_context(index)))
    context = checked(cuda.cuCtxGetCurrent()) if is_current(index) else _primary_context(index)
    checked(cuda.cuCtxPushCurrent(context))
    try:
        yield
    finally:
        checked(cuda.cuCtxPopCurrent())


@cache
def _primary_context(index: int) -> Any:
    cuda = driver()
    checked(cuda.cuInit(0))
    return checked(cuda.cuDevicePrimaryCtxRetain(checked(cuda.cuDeviceGet(index))))


def is_capturing(stream: int) -> bool:
    return bool(import_cupy().cuda.runtime.streamIsCapturing(stream))
