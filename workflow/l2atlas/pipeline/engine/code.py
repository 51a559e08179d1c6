"""The source files that a job runs. They are its rule's inputs, so editing one reruns the job."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from l2atlas import paths
from l2atlas.experiments import module_name
from l2atlas.pipeline import layout

# The package uses only absolute `from` imports. A pattern is several times faster than parsing.
_IMPORT = re.compile(r"from (l2atlas[\w.]*) import (\([^)]*\)|.*)")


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
    # Without its records in .snakemake/, Snakemake cannot tell which settings and observations made
    # an output. This file is then new, so every derived file is made again.
    return [*sorted(found), layout.FIRST_START]


def templates_of(experiment: str) -> list[Path]:
    folders = (paths.PACKAGE / "experiments" / name for name in (experiment, "shared"))
    return sorted(path for folder in folders for path in folder.glob("*.j2"))


@cache
def _file_of(module: str) -> str | None:
    base = f"{paths.PACKAGE.parent}/{module.replace('.', '/')}"
    return next(filter(os.path.isfile, (f"{base}/__init__.py", f"{base}.py")), None)


@cache
def _imports(path: str) -> list[str]:
    """The modules that the file imports from, and each imported name, which may be a module."""
    modules = []
    for package, names in _IMPORT.findall(Path(path).read_text(encoding="utf-8")):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return modules
