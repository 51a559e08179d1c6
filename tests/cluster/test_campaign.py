"""Campaigns through a real Slurm. Run them with `./reproduce --test -m slurm`."""

import csv
import subprocess
import sys
import tarfile
from importlib.util import find_spec

import pytest

from tests.cluster.daemons import running_cluster, what_is_missing
from tests.project import SMALL_MAP, device_name, uuid_of, wait_until

pytestmark = [pytest.mark.slurm, pytest.mark.xdist_group("slurm")]

DIES = {"node1": ["a", "b"], "node2": ["c", "d"]}


@pytest.fixture
def cluster(tmp_path_factory, pytestconfig):
    if "slurm" not in pytestconfig.option.markexpr:
        pytest.skip("starts a Slurm cluster; ask for it with `-m slurm`")
    assert not what_is_missing(), "see docs/clusters.md for what these tests need"
    assert find_spec("snakemake_executor_plugin_slurm"), "install the extra `slurm`"
    with running_cluster(tmp_path_factory.mktemp("slurm")) as running:
        yield running


def start(cluster, project, *config, target="all", options=(), **faults):
    """The login node's driver is broken, so any look at its GPUs would be seen."""
    nodes = {
        node: {"dies": dies, "broken": None} | faults.get(node, {}) for node, dies in DIES.items()
    }
    command = cluster.command(
        project.folder,
        *(sys.executable, "-m", "l2atlas", "run", target, "--workflow-profile", "slurm"),
        *options,
        *("--slurm-no-account", "--slurm-status-command", "squeue"),
        *("--slurm-init-seconds-before-status-checks", 2, "--seconds-between-status-checks", 2),
        *(*SMALL_MAP, "nodes=node1,node2", *config),
    )
    env = project.environment({"nodes": nodes, "broken": "driver"})
    with (project.folder / "output.txt").open("w") as output:
        return subprocess.Popen(command, env=env, stdout=output, stderr=output)


def finish(project, process, fails=False):
    status = process.wait(timeout=600)
    output = (project.folder / "output.txt").read_text()
    assert (status != 0) == fails, output
    assert "Traceback" not in output, output
    return output


def jobs(cluster, fields="%n"):
    return cluster.ask("squeue", "-h", "--states=all", "--sort=i", "-o", fields)


def statuses(project):
    return {row["device"]: row["status"] for row in project.table("coverage.csv")}


def named(**by_die):
    return {device_name(die): status for die, status in by_die.items()}


def test_a_campaign_covers_every_gpu_once_and_keeps_to_its_cap(cluster, project):
    text = "exclude=$(touch pwned)`touch pwned`"
    finish(project, start(cluster, project, "max_nodes=1", text))
    assert statuses(project) == named(a="measured", b="measured", c="measured", d="measured")
    assert len(project.raw()) == 4
    assert sorted(jobs(cluster)) == ["node1", "node2"]
    (_, first_ended), (second_submitted, _) = (job.split() for job in jobs(cluster, "%V %e"))
    assert first_ended <= second_submitted
    assert jobs(cluster, "%m") == ["0", "0"]  # All of a node's memory.
    assert not (project.folder / "pwned").exists()

    with (project.folder / "results/inventory/inventory.csv").open() as file:
        where = {row["device"]: (row["host"], row["uuid"]) for row in csv.DictReader(file)}
    assert where == {
        device_name(die): (node, f"GPU-{uuid_of(die)}") for node in DIES for die in DIES[node]
    }

    again = finish(project, start(cluster, project, "max_nodes=1", text))
    assert "Nothing to be done" in again
    finish(project, start(cluster, project, target="artifact"))
    assert len(jobs(cluster)) == 2
    with tarfile.open(project.folder / "results/l2atlas-artifact.tar.gz") as tar:
        packed = b"".join(m.name.encode() + tar.extractfile(m).read() for m in tar)
    for secret in ("node1", str(uuid_of("a")), "0000:17:00.0"):
        assert secret.encode() not in packed


def test_a_killed_node_costs_only_its_own_gpus(cluster, project, tmp_path):
    for node in DIES:
        (tmp_path / node).touch()
    site = ("--default-resources", "slurm_partition=gpu", "--cores", 1)
    site += ("--set-resources", "measure_node:gres=gpu:2", "measure_node:mem_mb=3000")
    holds = {node: {"hold": str(tmp_path / node)} for node in DIES}
    campaign = start(cluster, project, options=site, **holds)
    wait_until(lambda: len(list(tmp_path.glob("node?.*"))) == 4 or campaign.poll() is not None)
    (tmp_path / "node1").unlink()
    cluster.ask("scancel", *cluster.ask("squeue", "-h", "--nodelist=node2", "-o%i"))
    assert "not everything was measured on node2" in finish(project, campaign, fails=True)
    assert statuses(project) == named(a="measured", b="measured", c="failed", d="failed")
    assert device_name("a") in (project.folder / "results/report.html").read_text()
    assert jobs(cluster, "%m") == ["3000M"] * 2
    survivors = project.raw()
    assert len(survivors) == 2

    finish(project, start(cluster, project))
    assert jobs(cluster)[2:] == ["node2"]
    assert set(statuses(project).values()) == {"measured"}
    assert len(project.raw()) == 4
    assert project.raw().items() > survivors.items()


def test_busy_and_unseen_gpus_and_a_dead_node_are_listed(cluster, project):
    cluster.ask("scontrol", "update", "nodename=absent", "state=down", "reason=test")
    campaign = start(
        cluster,
        project,
        *("nodes=node1,node2,absent", "node_wait_minutes=1"),
        node1={"busy_dies": ["b"]},
        node2={"dies": ["c"]},
    )
    assert "measured on absent, node1, node2" in finish(project, campaign, fails=True)
    rows = project.table("coverage.csv")
    assert statuses(project) == named(a="measured", b="busy", c="measured") | {"unknown": "failed"}
    assert [row["note"] for row in rows if row["device"] == "unknown"] == [
        "node 2 of `nodes`: its job saw 1 GPUs, and Slurm lists 2",
        "node 3 of `nodes`: no job has listed its GPUs",
    ]

    finish(project, start(cluster, project))
    assert set(statuses(project).values()) == {"measured"}
    assert len(project.raw()) == 4
