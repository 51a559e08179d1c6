# The plan of this invocation, and the functions that rules take their inputs and commands from.

import atexit
import os
import sys
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

from snakemake_interface_executor_plugins.settings import DeploymentMethod

# A bare checkout runs without being installed.
PACKAGE_PARENT = Path(str(workflow.current_basedir)).resolve().parent
if (PACKAGE_PARENT / "l2atlas").is_dir():
    sys.path.insert(0, str(PACKAGE_PARENT))

from l2atlas import paths
from l2atlas.errors import InputError, exit_on_failure
from l2atlas.experiments import NAMES, describe, sources
from l2atlas.pipeline import layout, messages
from l2atlas.pipeline.cluster import slurm
from l2atlas.pipeline.cluster.campaign import Campaign
from l2atlas.pipeline.engine import after_failure, commands, folder_lock
from l2atlas.pipeline.engine.code import code_of
from l2atlas.pipeline.engine.commands import arguments, command, named_files
from l2atlas.pipeline.engine.invocation import Invocation
from l2atlas.pipeline.plan import WorkPlan
from l2atlas.pipeline.state import attempts, hosts
from l2atlas.report import simulators

with exit_on_failure():
    if workflow.is_main_process:
        folder_lock.hold(Path.cwd())
    PLAN = WorkPlan(config, Invocation(workflow))

CAMPAIGN = Campaign(PLAN)
commands.set_environment(
    in_conda=DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method,
    forks=workflow.is_main_process,
    allow_busy=PLAN.config.allow_busy,
)


wildcard_constraints:
    slot="|".join(device.name for device in PLAN.devices) or "there is no GPU",
    device=r"[^/]+",
    run=r"[^/]+",
    repeat=r"\d+",
    node=r"[^/]+",
    probes=r"[^/]+",


@cache
def gathered(probes):
    receipt = checkpoints.gather_nodes.get(run=PLAN.config.run, probes=probes).output[0]
    PLAN.stored = PLAN.list_stored()
    return receipt


def await_nodes(*experiments):
    """Only a campaign needs a checkpoint: a node's dies are unknown until its job has run."""
    return [gathered(CAMPAIGN.probes(*experiments))] if PLAN.nodes and PLAN.may_measure else []


@cache
def dies(experiment):
    await_nodes(experiment)
    return PLAN.dies(experiment)


def undated(inputs):
    """An observation's date says nothing: it may have been cloned or copied."""
    return [ancient(path) if path.endswith(".parquet") else path for path in inputs]


def observations(experiment):
    def of_die(wildcards):
        device, run = wildcards.device, wildcards.run
        if (device, run) not in dies(experiment):
            with exit_on_failure():
                raise InputError(f"there is no observation for {experiment} of {device}, run {run}")
        return undated(dies(experiment)[device, run])

    return of_die


def all_observations(*experiments):
    return lambda wildcards: await_nodes(*experiments) + undated(PLAN.observed(experiments))


def die_models(*experiments):
    return lambda wildcards: [
        layout.model(experiment).format(device=device, run=run)
        for experiment in experiments
        for device, run in dies(experiment)
    ]


def models(*experiments):
    compared = [layout.fleet_model(name) for name in experiments if describe(name).compares_dies]
    return lambda wildcards: die_models(*experiments)(wildcards) + compared


def borrowed_models(experiment):
    """For its figures. A target that does not need the lender takes only those that are there."""
    lender = describe(experiment).figures_borrow

    def of_lender(wildcards):
        targets = PLAN.invocation.targets
        if not targets or targets & {"all", "artifact", lender, layout.PAGE, layout.ARTIFACT}:
            return die_models(lender)(wildcards)
        if PLAN.nodes or any(key.experiment == lender for key in PLAN.due):
            return []
        return [path for path in die_models(lender)(wildcards) if Path(path).exists()]

    return of_lender if lender in PLAN.included else []


def presented(*experiments):
    return [path(name) for name in experiments for path in (layout.figures, layout.tables)]


def analysis_arguments(experiment, **more):
    settings = PLAN.config.of(describe(experiment)).analysis.model_dump()
    return arguments(experiment=experiment, analysis=settings, **more)


@exit_on_failure()
def require_writable_results():
    folder = Path("results").resolve()
    if folder.exists() and not os.access(folder, os.W_OK):
        raise InputError(f"there is work to do, and {folder} is read-only")


@atexit.register
def after_nothing_to_do(folder=Path.cwd()):
    """For which Snakemake has no handler."""
    if PLAN.invocation.had_nothing_to_do:
        with chdir(folder):
            messages.point_to_results(PLAN.invocation)
