"""The persisting-L2 set-aside and access-policy window, always undone afterwards."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from l2atlas.errors import GpuError, NotSupportedError
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import checked, driver


def largest_set_aside(gpu: Gpu) -> int:
    """In bytes. Raises NotSupportedError where there is none."""
    if gpu.device.mig:
        raise NotSupportedError("MIG turns the persisting-L2 set-aside off")
    largest = gpu.attribute("MAX_PERSISTING_L2_CACHE_SIZE")
    if not largest or not gpu.attribute("MAX_ACCESS_POLICY_WINDOW_SIZE"):
        raise NotSupportedError("the GPU has no persisting L2, which needs compute capability 8.0")
    return largest


def current_set_aside() -> int:
    cuda = driver()
    return int(checked(cuda.cuCtxGetLimit(cuda.CUlimit.CU_LIMIT_PERSISTING_L2_CACHE_SIZE)))


def _set_limit(size: int) -> None:
    cuda = driver()
    checked(cuda.cuCtxSetLimit(cuda.CUlimit.CU_LIMIT_PERSISTING_L2_CACHE_SIZE, size))


def _set_window(stream: int, address: int, size: int) -> None:
    cuda = driver()
    value = cuda.CUstreamAttrValue()
    window = value.accessPolicyWindow
    window.base_ptr, window.num_bytes, window.hitRatio = address, size, 1.0
    window.hitProp = cuda.CUaccessProperty.CU_ACCESS_PROPERTY_PERSISTING
    window.missProp = cuda.CUaccessProperty.CU_ACCESS_PROPERTY_STREAMING
    key = cuda.CUstreamAttrID.CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW
    checked(cuda.cuStreamSetAttribute(stream, key, value))


@contextmanager
def set_aside(size: int) -> Iterator[int]:
    """Reserve this many bytes of L2 for persisting lines. Yields the bytes that were granted."""
    cuda = driver()
    checked(cuda.cuCtxSynchronize())
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            # A cancelled cluster job gets SIGTERM, which by default would skip the clean-up.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            undo.callback(signal.signal, signal.SIGTERM, previous)
        before = current_set_aside()
        try:
            _set_limit(size)
        except GpuError as error:
            raise NotSupportedError(
                f"the set-aside cannot be changed, as under MPS ({error})"
            ) from error
        undo.callback(_set_limit, before)
        # Persisting lines outlive kernels and windows.
        undo.callback(lambda: checked(cuda.cuCtxResetPersistingL2Cache()))
        yield current_set_aside()


@contextmanager
def persisting_window(gpu: Gpu, address: int, size: int, set_aside_bytes: int) -> Iterator[int]:
    """Kernels launched inside treat these bytes as persisting. Yields the set-aside granted."""
    with set_aside(set_aside_bytes) as granted, gpu.cupy.cuda.Stream() as stream:
        if not granted:
            raise NotSupportedError("the driver granted no persisting-L2 set-aside")
        try:
            _set_window(stream.ptr, address, size)
            yield granted
        finally:
            stream.synchronize()
