"""The set-aside is put back, whatever happens inside the window."""

import signal
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from cuda.bindings import driver

from l2atlas.errors import GpuError, NotSupportedError
from l2atlas.gpu import persistence

OK, REFUSED = driver.CUresult.CUDA_SUCCESS, driver.CUresult.CUDA_ERROR_UNSUPPORTED_LIMIT
STREAM = SimpleNamespace(ptr=1, synchronize=lambda: None)
GPU = SimpleNamespace(
    cupy=SimpleNamespace(cuda=SimpleNamespace(Stream=lambda: nullcontext(STREAM)))
)


class Driver:
    """The real types, with stand-ins for the calls."""

    def __init__(self):
        self.limit, self.resets, self.refuses = 100, 0, None

    def __getattr__(self, name):
        return getattr(driver, name)

    def cuCtxSynchronize(self):
        return (OK,)

    def cuCtxGetLimit(self, _):
        return OK, self.limit

    def cuCtxSetLimit(self, _, size):
        if self.refuses == "limit":
            return (REFUSED,)
        self.limit = size
        return (OK,)

    def cuCtxResetPersistingL2Cache(self):
        self.resets += 1
        return (REFUSED if self.refuses == "reset" else OK,)

    def cuStreamSetAttribute(self, stream, key, value):
        self.window = int(value.accessPolicyWindow.base_ptr), value.accessPolicyWindow.num_bytes
        return (REFUSED if self.refuses == "window" else OK,)


@pytest.fixture
def cuda(monkeypatch):
    stand_in = Driver()
    monkeypatch.setattr(persistence, "driver", lambda: stand_in)
    return stand_in


def test_the_window_and_the_set_aside_hold_only_inside(cuda):
    handler = signal.getsignal(signal.SIGTERM)
    with persistence.persisting_window(GPU, 4096, 512, 300) as granted:
        assert (granted, cuda.limit, cuda.window) == (300, 300, (4096, 512))
    assert (cuda.limit, cuda.resets, signal.getsignal(signal.SIGTERM)) == (100, 1, handler)


def test_termination_restores_the_limit(cuda):
    with pytest.raises(KeyboardInterrupt), persistence.persisting_window(GPU, 4096, 512, 300):
        signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
    assert (cuda.limit, cuda.resets) == (100, 1)


@pytest.mark.parametrize(
    ("call", "error"), [("limit", NotSupportedError), ("window", GpuError), ("reset", GpuError)]
)
def test_a_refused_call_leaves_the_limit_as_it_was(call, error, cuda):
    cuda.refuses = call
    with pytest.raises(error), persistence.persisting_window(GPU, 4096, 512, 300):
        pass
    assert cuda.limit == 100


def test_on_a_gpu_a_failure_restores_the_limit(gpu):
    try:
        largest = persistence.largest_set_aside(gpu)
    except NotSupportedError as reason:
        pytest.skip(str(reason))
    hot, before = gpu.cupy.zeros(4096, "u1"), persistence.current_set_aside()
    window = persistence.persisting_window(gpu, hot.data.ptr, hot.nbytes, largest)
    with pytest.raises(RuntimeError, match=str(largest)), window:
        raise RuntimeError(persistence.current_set_aside())
    assert persistence.current_set_aside() == before
