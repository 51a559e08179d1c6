"""The source files that a job runs, so that editing one reruns just the jobs that use it."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from l2atlas import paths
from l2atlas.experiments import module_name

# The package uses only absolute `from` imports. A pattern is several times faster than parsing.
_IMPORT = re.compile(r"from (l2atlas[\w.]*) import (\([^)]*\)|.*)")
_SLOW_IMPORT = re.compile(r"^ *(?:from|import) ((?:scipy|sklearn|cupy)[\w.]*)", re.MULTILINE)
_PARTS = {"probe": "probe", "analyse": "analysis", "compare": "fleet", "present": "figures"}


def code_of(job: str, *experiments: str) -> list[str]:
    """The job's module, the experiments' part in it, and all that they import."""
    waiting = _entry_modules(job, experiments)
    found: set[str] = set()
    while waiting:
        path = _file_of(waiting.pop())
        if path and path not in found:
            found.add(path)
            waiting += _imports(path)
    return sorted(found)


def modules_of(job: str, *experiments: str) -> list[str]:
    """What the job will import, with the slow libraries that it imports inside functions."""
    texts = (Path(path).read_text(encoding="utf-8") for path in code_of(job, *experiments))
    slow = {library for text in texts for library in _SLOW_IMPORT.findall(text)}
    return [*_entry_modules(job, experiments), *sorted(slow)]


def _entry_modules(job: str, experiments: Sequence[str]) -> list[str]:
    own = (module_name(n, part) for n in experiments for part in (_PARTS.get(job, "spec"), "spec"))
    return [f"l2atlas.pipeline.jobs.{job}", *own]


@cache
def _file_of(module: str) -> str | None:
    base = f"{paths.PACKAGE.parent}/{module.replace('.', '/')}"
    return next(filter(os.path.isfile, (f"{base}/__init__.py", f"{base}.py")), None)


@cache
def _imports(path: str) -> list[str]:
    found = _IMPORT.findall(Path(path).read_text(encoding="utf-8"))
    names = (f"{package}.{name}" for package, own in found for name in re.findall(r"\w+", own))
    return [*(package for package, _ in found), *names]
