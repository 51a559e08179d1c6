"""The start of the shell command with which a rule runs a job of l2atlas.pipeline.jobs."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from l2atlas import paths


def job_command(in_conda: bool) -> str:
    """It spells out Python and its search path, so that it also works when pasted into a shell."""
    if in_conda:
        python, search_path = "python", [str(_package_alone())]
    else:
        python, search_path = sys.executable, os.environ.get("PYTHONPATH", "").split(":")
        if paths.IN_CHECKOUT:
            search_path.insert(0, str(paths.PACKAGE.parent))
    joined = ":".join(filter(None, dict.fromkeys(search_path)))
    return f"PYTHONPATH={shlex.quote(joined)} {shlex.quote(python)} -m l2atlas.pipeline.jobs"


def _package_alone() -> Path:
    """A folder that holds only l2atlas: what is installed beside it would hide conda's packages."""
    folder = Path.cwd() / ".snakemake/l2atlas/packages" / paths.PACKAGE.parent.relative_to("/")
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "l2atlas").symlink_to(paths.PACKAGE)
    return folder
