"""The source files and templates that a job runs. Editing one reruns the job."""

import hashlib
import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from l2atlas import paths
from l2atlas.experiments import module_name

# The package uses only absolute `from` imports. A pattern is several times faster than parsing.
_IMPORT = re.compile(r"from (l2atlas[\w.]*) import (\([^)]*\)|.*)")


def code_digest(job: str, experiments: Sequence[str] = (), part: str = "spec") -> str:
    """For a rule's params. As inputs, Snakemake would stat these files many times a second."""
    return hashlib.sha256(b"".join(map(_read, code_of(job, experiments, part)))).hexdigest()


def code_of(job: str, experiments: Sequence[str] = (), part: str = "spec") -> list[str]:
    """The job's module, the experiments' `spec` and `part`, their imports and their templates."""
    waiting = [module_name(name, module) for name in experiments for module in ("spec", part)]
    waiting.append(f"l2atlas.pipeline.jobs.{job}")
    found: set[str] = set()
    while waiting:
        path = _file_of(waiting.pop())
        if path and path not in found:
            found.add(path)
            waiting += _imports(path)
    for name in experiments:
        found.update(map(str, paths.PACKAGE.glob(f"experiments/{name}/*.j2")))
    if _file_of("l2atlas.report.rendering") in found:
        found.update(str(path) for path in paths.TEMPLATES.rglob("*") if path.is_file())
    return sorted(found)


@cache
def _file_of(module: str) -> str | None:
    base = f"{paths.PACKAGE.parent}/{module.replace('.', '/')}"
    return next(filter(os.path.isfile, (f"{base}/__init__.py", f"{base}.py")), None)


@cache
def _read(path: str) -> bytes:
    return Path(path).read_bytes()


@cache
def _imports(path: str) -> list[str]:
    """The modules that the file imports from, and each imported name, which may be a module."""
    modules = []
    for package, names in _IMPORT.findall(_read(path).decode()):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return modules
