"""How a rule calls a function of l2atlas.pipeline.jobs."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from l2atlas import paths
from l2atlas.pipeline.engine import fork_server, launch


def command(job: str, experiment: str = "") -> str:
    """For a rule whose params are `arguments=arguments(...)` and `files=named_files`."""
    # What measures needs the CuPy that suits the host's driver, and a node's job its own host.
    who = "L2ATLAS_PROBE" if job in ("probe", "node") else "L2ATLAS"
    alone = f"{launch.ADDRESS_VARIABLE}= " if job == "node" else ""
    return (
        "printf '%s\\n' {params.arguments:q} {params.files:q} | "
        f'{alone}PYTHONPATH="${who}_PATH" "${who}_PYTHON" '
        f"-m {launch.__name__} {job} {experiment} 2>&1 | tee {{log:q}}"
    )


def arguments(**values: Any) -> Callable[[Any], str]:
    """With the wildcards. A value may be a function of them."""

    def as_json(wildcards: Any) -> str:
        own = {key: value(wildcards) if callable(value) else value for key, value in values.items()}
        return json.dumps(dict(wildcards.items()) | own, sort_keys=True)

    return as_json


def named_files(wildcards: Any, input: Any, output: Any) -> str:
    """Snakemake reruns no job for a change of this param, since it derives from the files."""
    named = {key: own for key, own in (*input.items(), *output.items()) if key != "code"}
    return json.dumps(named | {"outputs": list(output)})


def set_environment(in_conda: bool, forks: bool, allow_busy: bool) -> None:
    """What commands need but must not spell out, since any change would rerun their jobs."""
    search_path = os.environ.get("PYTHONPATH", "").split(":")
    if paths.IN_CHECKOUT:  # An installed package is found as this process found it.
        search_path.insert(0, str(paths.PACKAGE.parent))
    own_path = os.environ["PYTHONPATH"] = ":".join(filter(None, dict.fromkeys(search_path)))
    # Plain `python` is absent from a virtual environment that was not activated, and Snakemake
    # keeps PYTHONPATH out of a conda environment.
    os.environ["L2ATLAS_PROBE_PYTHON"], os.environ["L2ATLAS_PROBE_PATH"] = sys.executable, own_path
    os.environ["L2ATLAS_PYTHON"] = "python" if in_conda else sys.executable
    os.environ["L2ATLAS_PATH"] = str(_package_alone()) if in_conda else own_path
    os.environ["L2ATLAS_ALLOW_BUSY"] = "1" if allow_busy else ""
    os.environ[launch.ADDRESS_VARIABLE] = fork_server.start() if forks and not in_conda else ""
    os.environ[paths.SCRATCH_VARIABLE] = os.environ[launch.ADDRESS_VARIABLE].rpartition("/")[0]


def _package_alone() -> Path:
    """A folder that holds only l2atlas: what is installed beside it would hide conda's packages."""
    folder = Path.cwd() / ".snakemake/l2atlas/packages" / paths.PACKAGE.parent.relative_to("/")
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "l2atlas").symlink_to(paths.PACKAGE)
    return folder
