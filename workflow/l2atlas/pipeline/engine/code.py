"""The source files that a job runs. Editing one reruns the job."""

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
    sources = (_read(path) for path in code_of(job, experiments, part))
    return hashlib.sha256("".join(sources).encode()).hexdigest()


def code_of(job: str, experiments: Sequence[str] = (), part: str = "spec") -> list[str]:
    """The job's module, the experiments' modules `spec` and `part`, and all that those import."""
    waiting = [module_name(name, module) for name in experiments for module in ("spec", part)]
    waiting.append(f"l2atlas.pipeline.jobs.{job}")
    found: set[str] = set()
    while waiting:
        path = _file_of(waiting.pop())
        if path and path not in found:
            found.add(path)
            waiting += _imports(path)
    return sorted(found)


def templates_of(experiment: str) -> list[Path]:
    folders = (paths.PACKAGE / "experiments" / name for name in (experiment, "shared"))
    return sorted(path for folder in folders for path in folder.glob("*.j2"))


@cache
def _file_of(module: str) -> str | None:
    base = f"{paths.PACKAGE.parent}/{module.replace('.', '/')}"
    return next(filter(os.path.isfile, (f"{base}/__init__.py", f"{base}.py")), None)


@cache
def _read(path: str) -> str:
    return Path(path).read_text(encoding="utf-8")


@cache
def _imports(path: str) -> list[str]:
    """The modules that the file imports from, and each imported name, which may be a module."""
    modules = []
    for package, names in _IMPORT.findall(_read(path)):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return modules
