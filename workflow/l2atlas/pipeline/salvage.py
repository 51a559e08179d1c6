"""Building the results from what was measured, after some measurements have failed.

Snakemake runs nothing downstream of a failed job, so this is a second invocation that measures
nothing. The first still ends with an error.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

from l2atlas import paths
from l2atlas.pipeline import folder_lock, layout
from l2atlas.pipeline.plan import Plan
from l2atlas.progress import say


def salvage(plan: Plan, targets: Collection[str], cores: int, build: bool) -> None:
    """`build` is false if the invocation was told to stop short of its targets."""
    failed = plan.failed_places()
    if not failed:
        return
    advice = "Run the same command again to measure only what is missing."
    known_targets = set(targets) <= {"all", "artifact", *plan.experiments}
    if build and known_targets and plan.has_results_to_salvage():
        say("some measurements failed; building the results from the others")
        if _build(plan, sorted(targets or ["all"]), cores):
            advice = f"The results cover the rest, as {layout.COVERAGE} shows. {advice}"
    say(f"error: not everything was measured on {', '.join(failed)}. {advice}")


def _build(plan: Plan, targets: list[str], cores: int) -> bool:
    changes: dict[str, object] = {"devices": "none"}
    if set(targets) <= set(plan.experiments):
        changes["experiments"] = targets  # The others were not due, so they are not missing.
    with tempfile.NamedTemporaryFile("w", suffix=".json") as config:
        json.dump(plan.config | changes, config)
        config.flush()
        command = [
            *(sys.executable, "-m", "snakemake", *targets, "survey", "inventory"),
            *("--snakefile", str(paths.SNAKEFILE)),
            *("--cores", str(cores), "--nolock", "--no-hooks", "--profile", "none"),
            *("--configfile", config.name),
        ]
        environment = os.environ | {folder_lock.HELD_VARIABLE: str(Path.cwd())}
        return subprocess.run(command, env=environment).returncode == 0
