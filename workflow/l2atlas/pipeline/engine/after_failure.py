"""Building the results from what was measured, after some measurements have failed.

Snakemake runs nothing downstream of a failed job, so this is a second invocation that measures
nothing. The first still ends with an error.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from l2atlas import paths
from l2atlas.experiments import NAMES
from l2atlas.pipeline import layout
from l2atlas.pipeline.engine import folder_lock
from l2atlas.pipeline.plan import WorkPlan
from l2atlas.progress import say


def report_the_rest(plan: WorkPlan, interrupted: bool) -> None:
    if not (failed := _unmeasured(plan)):
        return
    advice = "Run the same command again to measure what is missing."
    targets, stored = plan.invocation.targets, plan.list_stored()
    # If the only GPU gave nothing, a report of the shipped dies would just bury the error.
    gave_nothing = len(plan.devices) == 1 and stored.newest.keys().isdisjoint(plan.local_keys)
    stopped = interrupted or plan.invocation.is_cut_short
    if not (gave_nothing or stopped) and targets <= {"all", "artifact", "simulators", *NAMES}:
        say("some measurements failed; building the results from the others")
        if _build(plan, sorted(targets or ["all"])):
            advice = f"The results cover the rest, as {layout.COVERAGE} shows. {advice}"
    say(f"error: not everything was measured on {', '.join(failed)}. {advice}")


def _unmeasured(plan: WorkPlan) -> list[str]:
    """The GPUs and nodes that have a job without a receipt."""
    unmade = [path for path in plan.invocation.outputs if not Path(path).exists()]
    gpus = {key.device for key, receipt in plan.due.items() if receipt in unmade}
    nodes = {Path(p).parts[-3] for p in unmade if p.startswith(f"{layout.RECEIPTS}/nodes/")}
    return sorted(gpus | nodes)


def _build(plan: WorkPlan, targets: list[str]) -> bool:
    changes: dict[str, object] = {"devices": "none"}
    if set(targets) <= set(NAMES):
        changes["experiments"] = targets  # The others were not due, so they are not missing.
    folder_lock.hold(Path.cwd()).close()  # This invocation runs no more jobs.
    with tempfile.NamedTemporaryFile("w", suffix=".json") as config:
        json.dump(plan.config.model_dump() | changes, config)
        config.flush()
        command = [
            *(sys.executable, "-m", "snakemake", *targets, "survey", "inventory"),
            *("--snakefile", str(paths.SNAKEFILE), "--configfile", config.name),
            *("--cores", str(plan.invocation.local_cores)),
            *("--nolock", "--no-hooks", "--profile", "none"),
        ]
        return subprocess.run(command).returncode == 0
