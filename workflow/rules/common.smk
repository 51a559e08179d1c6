# The plan of this invocation, and the functions that rules take their inputs from.

import gc
import os
import sys
from pathlib import Path

from snakemake_interface_executor_plugins.settings import DeploymentMethod

# Collecting garbage among what Snakemake has imported took a fifth of a run with nothing to do.
gc.freeze()
gc.set_threshold(100_000)

# A bare checkout runs without being installed.
PACKAGE_PARENT = Path(str(workflow.current_basedir)).resolve().parent
if (PACKAGE_PARENT / "l2atlas").is_dir():
    sys.path.insert(0, str(PACKAGE_PARENT))

from l2atlas import paths
from l2atlas.errors import exit_on_failure
from l2atlas.pipeline import attempts, campaign, failed_analyses, fork_server
from l2atlas.pipeline import launch, layout, rosters
from l2atlas.pipeline.code import code_of
from l2atlas.pipeline.folder_lock import hold_working_folder
from l2atlas.pipeline.index import trigger_of
from l2atlas.pipeline.plan import Plan
from l2atlas.pipeline.salvage import salvage

with exit_on_failure():
    PLAN = Plan(config)
    if workflow.is_main_process:
        hold_working_folder()
        PLAN.prepare()

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
os.environ.update(PLAN.job_environment(IN_CONDA))
# A conda environment has a Python of its own, and a cluster's nodes run only probes.
FORKS_JOBS = workflow.is_main_process and not IN_CONDA
os.environ[launch.ADDRESS_VARIABLE] = fork_server.start() if FORKS_JOBS else ""


wildcard_constraints:
    slot=r"[^/]+",
    device=r"[^/]+",
    run=r"[^/]+",
    repeat=r"\d+",
    node=r"[^/]+",
    probes=r"[^/]+",


def targets():
    """Those of the command line, which Snakemake does not have yet while it parses."""
    return {str(target) for target in workflow.dag_settings.targets}


def receipts(experiment):
    return lambda wildcards: PLAN.receipts(experiment, targets())


def indexed(experiment):
    """The observations of each die and run. Asking makes the DAG wait for the index."""
    for source in PLAN.experiments[experiment].reads:
        getattr(checkpoints, f"index_{source}").get()
    return PLAN.selection(experiment)


def observations(experiment):
    return lambda wildcards: indexed(experiment)[wildcards.device, wildcards.run]


def die_models(experiment):
    return lambda wildcards: [
        layout.model(experiment).format(device=device, run=run)
        for device, run in indexed(experiment)
    ]


def models(*experiments):
    return lambda wildcards: [
        path
        for experiment in experiments
        for path in die_models(experiment)(wildcards) + PLAN.fleet_models(experiment)
    ]


onstart:
    # Snakemake 9.27's limit on job submissions starts a timer that repeats for every job that has
    # run, which takes a fifth of the CPU. Local jobs are not submitted anywhere, and no flag lifts
    # the limit, so the default one is removed here.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if workflow.local_exec and limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
