"""Many dies: merging them, the coverage table, and what a campaign decides before it submits."""

import json
import shutil
from dataclasses import replace

import pytest

from l2atlas.observations import store
from l2atlas.observations.catalog import Key
from l2atlas.pipeline.cluster.slurm import count_gpus
from l2atlas.pipeline.state import attempts, hosts
from l2atlas.pipeline.state.coverage import coverage_rows
from tests.planted import partitioned_die
from tests.project import device_name, rules_run
from tests.stored_maps import save_map

DIE = partitioned_die(sms=12, slices=6)


def test_copied_files_are_known_by_their_content(project, tmp_path):
    project.snakemake("inventory", gpu={})
    raw = project.folder / "results/raw"
    (raw / device_name("a")).rename(raw / "synthetic-00000007")
    foreign = save_map(tmp_path, DIE, 1)
    for name in ("from a friend.parquet", "synthetic-00000007/it's here.parquet", "{x}.parquet"):
        shutil.copy(foreign, raw / name)
    rules = rules_run(project.snakemake("survey", gpu={}))
    assert sorted(rules) == ["analyse_map", "analyse_map", "survey"]
    devices = sorted(row["device"] for row in project.table("fleet.csv"))
    assert devices == ["synthetic-00000001", device_name("a")]


def test_a_node_is_measured_only_from_that_node(project):
    done = project.snakemake("inventory", gpu={}, config=["nodes=faraway"], fails=True)
    assert "--workflow-profile slurm" in done.stdout
    assert not project.raw()


def test_a_node_gets_a_job_only_while_it_lacks_an_observation(project):
    def jobs():
        # Standing in for Slurm, which sets this variable in the job.
        options = {"gpu": {"dies": ["a", "b"]}, "config": ["nodes=n1"], "SLURMD_NODENAME": "n1"}
        return rules_run(project.snakemake("inventory", **options)).count("measure_node")

    assert jobs() == 1
    kept, lost = project.raw()
    lost.unlink()
    assert jobs() == 1
    assert kept in project.raw()
    assert len(project.raw()) == 2
    shutil.rmtree(project.folder / "results/receipts")
    assert jobs() == 0


def test_coverage_lists_what_a_known_node_lacks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hosts.FOLDER.mkdir(parents=True)
    host = {"gpus": {"done": {}, "half": {}, "taken": {}}, "expected": 3}
    (hosts.FOLDER / "n1.json").write_text(json.dumps(host))
    attempts.record(Key("taken", "r", "map", 0), "busy")
    saved = store.read_header(save_map(tmp_path, DIE, 0, lines=16, run="r"))

    def observed(name, experiment):
        device = replace(saved.provenance.device, name=name)
        provenance = replace(saved.provenance, device=device, experiment=experiment)
        return replace(saved, provenance=provenance)

    used = [observed("done", "map"), observed("done", "capacity"), observed("half", "map")]
    rows = coverage_rows(used, ["map", "capacity"], "r", ["n1", "n2"])
    assert [(row["device"], row["status"], row["missing"]) for row in rows] == [
        ("half", "failed", "capacity"),
        ("taken", "busy", "map capacity"),
        ("unknown", "failed", "map capacity"),
        ("done", "measured", ""),
    ]


@pytest.mark.parametrize(
    ("gres", "count"),
    [
        ("gpu:8", 8),
        ("gpu:h100:4(S:0,1),shard:h100:16", 4),
        ("gpu:a100:1(S:0),gpu:1g.10gb:7(S:1)", 8),
        ("(null)", 0),
    ],
)
def test_the_gpus_that_slurm_lists_are_counted(gres, count):
    assert count_gpus(f"NodeName=n1\n   Gres={gres}\n   GresUsed=gpu:3") == count
