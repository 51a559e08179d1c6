"""Putting the synthetic GPU in the real one's place, for the length of a test."""

import sys
from types import SimpleNamespace

from l2atlas.gpu import exclusive, monitor
from tests.fake_gpu import machine
from tests.fake_gpu.modules import cupy, pynvml
from tests.fake_gpu.modules.cuda.bindings import driver
from tests.fake_gpu.settings import Settings

_GPU_LAYERS = ("l2atlas.gpu", "l2atlas.mapping", "l2atlas.placement", "l2atlas.ops")


def plug_in(monkeypatch, folder, **settings):
    gpu = machine.Machine(Settings(**settings))
    monkeypatch.setattr(machine, "plugged_in", gpu)
    monkeypatch.setitem(sys.modules, "cupy", None if gpu.settings.broken == "cupy" else cupy)
    monkeypatch.setitem(sys.modules, "cuda.bindings", SimpleNamespace(driver=driver))
    monkeypatch.setattr(monitor, "pynvml", pynvml)
    monkeypatch.setattr(exclusive, "_LOCK_FOLDER", folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    forget_gpus()
    return gpu


def forget_gpus():
    """Empty the caches in which l2atlas keeps what it learned of a GPU or of its compiler."""
    for name, module in list(sys.modules.items()):
        if name.startswith(_GPU_LAYERS):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()
