# The plan of this invocation, and the functions that give the rules their inputs.

import json
import os
import sys
from functools import cache
from pathlib import Path

# A bare checkout runs without being installed.
PACKAGE_PARENT = Path(str(workflow.current_basedir)).resolve().parent
if (PACKAGE_PARENT / "l2atlas").is_dir():
    sys.path.insert(0, str(PACKAGE_PARENT))

from l2atlas import paths
from l2atlas.errors import InputError, exit_on_failure
from l2atlas.experiments import NAMES, describe, sources
from l2atlas.pipeline import layout
from l2atlas.pipeline.cluster import slurm
from l2atlas.pipeline.cluster.campaign import Campaign
from l2atlas.pipeline.engine import folder_lock, handlers
from l2atlas.pipeline.engine.code import code_digest
from l2atlas.pipeline.engine.commands import job_command
from l2atlas.pipeline.engine.invocation import Invocation
from l2atlas.pipeline.plan import WorkPlan
from l2atlas.pipeline.state import attempts, hosts
from l2atlas.report import simulators
from l2atlas.report.artifact import project_files

with exit_on_failure():
    INVOCATION = Invocation(workflow)
    INVOCATION.check()
    if INVOCATION.is_main:
        folder_lock.hold(Path.cwd())
    PLAN = WorkPlan(config, INVOCATION)

CAMPAIGN = Campaign(PLAN)
handlers.on_parse(PLAN)


wildcard_constraints:
    device=r"[^/]+",
    run=r"[^/]+",
    repeat=r"\d+",
    node=r"[^/]+",
    probes=r"[^/.]+",


# Snakemake does not track a param that takes `output`, so another path to Python reruns nothing.
def run_job(wildcards, output):
    return job_command(in_conda=INVOCATION.uses_conda)


def run_gpu_job(wildcards, output):
    return job_command(in_conda=False)  # This Python has the CuPy that suits the driver.


@cache
def gather(probes):
    if CAMPAIGN.due_receipts(probes):
        checkpoints.gather_nodes.get(probes=probes, started=PLAN.started)
        PLAN.stored = PLAN.list_stored()


def await_nodes(*experiments):
    """Only a campaign needs a checkpoint: a node's dies are unknown until its job has run."""
    if PLAN.nodes and PLAN.may_measure:
        gather(CAMPAIGN.probes(*experiments))


@cache
def dies(experiment):
    await_nodes(experiment)
    return PLAN.dies(experiment)


def undated(inputs):
    """An observation never changes. Its date only says when it was cloned or copied."""
    return [ancient(path) if path.endswith(".parquet") else path for path in inputs]


def die_observations(experiment):
    @exit_on_failure()
    def inputs(wildcards):
        device, run = wildcards.device, wildcards.run
        if (device, run) not in dies(experiment):
            raise InputError(f"there is no observation for {experiment} of {device}, run {run}")
        return undated(dies(experiment)[device, run])

    return inputs


def batch_observations(experiment, batch):
    """A die that `exclude` now hides stays in the batch, so that the others are not redone."""
    return lambda wildcards: undated(
        path for die, shipped in batch.items() for path in dies(experiment).get(die, shipped)
    )


def observations(*experiments):
    def inputs(wildcards):
        await_nodes(*experiments)
        return undated(PLAN.observations(experiments))

    return inputs


def measurements(*experiments):
    """The observations, and the probes that are due on a die that `exclude` hides."""
    used = observations(*experiments)
    return lambda wildcards: used(wildcards) + PLAN.excluded_receipts(experiments)


def for_each_die(experiment, *patterns):
    names = [{"device": device, "run": run} for device, run in dies(experiment)]
    return [pattern.format(**die) for die in names for pattern in patterns]


def die_models(*experiments):
    return lambda wildcards: [
        path for name in experiments for path in for_each_die(name, layout.model(name))
    ]


def models(*experiments):
    compared = [layout.fleet_model(name) for name in experiments if describe(name).compares_dies]
    return lambda wildcards: die_models(*experiments)(wildcards) + compared


def borrowed_models(experiment):
    """The models of another experiment that the figures show. No probe runs just for these."""
    lender = describe(experiment).figures_borrow

    def inputs(wildcards):
        targets = INVOCATION.targets
        if not targets or targets & {"all", "artifact", lender, layout.PAGE, layout.ARTIFACT}:
            found = die_models(lender)(wildcards)
        elif PLAN.nodes or any(key.experiment == lender for key in PLAN.due):
            found = []
        else:
            found = [path for path in die_models(lender)(wildcards) if Path(path).exists()]
        device = wildcards.get("device")
        return [path for path in found if not device or device in Path(path).parts]

    return inputs if lender in PLAN.included else []


def presented(*experiments):
    """The tables and the overview figures."""
    return [
        path
        for name in experiments
        for path in (
            layout.tables(name),
            *layout.table_files(name),
            *layout.overview_figures(name, "png"),
            *layout.overview_figures(name, "pdf"),
            layout.captions(name),
        )
    ]


def all_die_figures(*experiments):
    return lambda wildcards: [
        path for name in experiments for path in for_each_die(name, *layout.die_figures(name))
    ]


def drawn_die_figures(*experiments):
    """Those that were asked for earlier, so that none is left showing an old result."""
    return lambda wildcards: list(filter(os.path.exists, all_die_figures(*experiments)(wildcards)))


def results(wildcards):
    """Snakemake remakes a deleted file only if a target names it, so this lists them all."""
    return [
        layout.PAGE,
        layout.DETAIL_PAGES,
        layout.SIMULATORS,
        *layout.SUMMARY_TABLES,
        layout.COVERAGE,
        layout.FLEET,
        *presented(*PLAN.included),
        *models(*PLAN.included)(wildcards),
        *drawn_die_figures(*PLAN.included)(wildcards),
    ]


def analysis_settings(experiment):
    return PLAN.config.of(describe(experiment)).analysis.model_dump_json()


def constant(value):
    """As a param. Snakemake would take the braces in a plain string for wildcards."""
    return lambda wildcards: value
