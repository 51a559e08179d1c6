"""Turning the files of kernels/ into machine code with CuPy's NVRTC, once per source and GPU."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from l2atlas import files, paths
from l2atlas.errors import GpuError
from l2atlas.gpu.devices import INSTALL_ADVICE

_OPTIONS = ("--std=c++17", "--device-as-default-execution-space")
_LOCAL_INCLUDE = re.compile(r'^#include "([^"]+)"$', re.MULTILINE)


def import_cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise GpuError(f"CuPy cannot be imported. {INSTALL_ADVICE}") from error
    return cupy


@cache
def nvrtc_version() -> str:
    cupy = import_cupy()
    try:
        return "{}.{}".format(*cupy.cuda.nvrtc.getVersion())
    except (RuntimeError, OSError) as error:
        raise GpuError(f"NVRTC, the CUDA compiler, cannot be loaded. {INSTALL_ADVICE}") from error


def expand_includes(source: str) -> str:
    """Paste in each of our headers once, so that a hash of the text covers them too."""
    seen: set[str] = set()

    def paste(include: re.Match[str]) -> str:
        if include[1] in seen:
            return ""
        seen.add(include[1])
        folder = paths.INCLUDE if (paths.INCLUDE / include[1]).exists() else paths.KERNELS
        header = (folder / include[1]).read_text().replace("#pragma once\n", "")
        return _LOCAL_INCLUDE.sub(paste, header)

    return _LOCAL_INCLUDE.sub(paste, source)


@cache
def source_of(file: str) -> str:
    return expand_includes((paths.KERNELS / file).read_text())


def source_hash(file: str, defines: str = "") -> str:
    return hashlib.sha256((defines + source_of(file)).encode()).hexdigest()[:16]


def compile_source(source: str, architecture: int) -> bytes:
    """The cubin for `sm_<architecture>`. This needs no GPU."""
    version = nvrtc_version()
    nvrtc = import_cupy().cuda.nvrtc
    if architecture not in (supported := nvrtc.getSupportedArchs()):
        advice = (
            "The GPU is older than the compiler: install the `cuda12` extra."
            if architecture < min(supported)
            else "The GPU is newer than the compiler: install the `cuda13` extra, or upgrade NVRTC "
            "(sm_100 and sm_120 need 12.8)."
        )
        raise GpuError(f"NVRTC {version} cannot compile for sm_{architecture}. {advice}")
    program = nvrtc.createProgram(source, "kernel.cu", (), ())
    try:
        nvrtc.compileProgram(program, (*_OPTIONS, f"-arch=sm_{architecture}"))
        # CuPy drops the last byte, taking it for a terminator.
        return bytes(nvrtc.getCUBIN(program)) + b"\0"
    except nvrtc.NVRTCError as error:
        raise GpuError(
            f"NVRTC {version} cannot compile for sm_{architecture}: {nvrtc.getProgramLog(program)}"
        ) from error
    finally:
        nvrtc.destroyProgram(program)


def writable_cache_folder() -> Path:
    folder = paths.cache_folder()
    try:
        files.make_writable_folder(folder)
    except OSError as error:
        raise GpuError(
            f"compiled kernels cannot be kept in {folder} ({error.strerror}). "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    return folder


def cached_cubin(file: str, architecture: int, defines: str) -> Path:
    """`defines` is text that goes before the file's."""
    key = f"{source_hash(file, defines)}-sm{architecture}-nvrtc{nvrtc_version()}"
    path = paths.cache_folder() / f"{Path(file).stem}-{key}.cubin"
    if not os.access(path, os.R_OK):
        cubin = compile_source(defines + source_of(file), architecture)
        files.replace(writable_cache_folder() / path.name, cubin)
    return path
