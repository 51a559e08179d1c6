"""Many dies: merging them, the fleet table, and what a campaign decides before it submits."""

import json
import shutil
from dataclasses import replace

import pytest

from l2atlas.experiments.map.fleet_table import fleet_rows
from l2atlas.experiments.map.spec import Analysis
from l2atlas.observations import store
from l2atlas.observations.catalog import Key
from l2atlas.pipeline.cluster.slurm import count_gpus
from l2atlas.pipeline.jobs.analyse import analyse_die
from l2atlas.pipeline.state import attempts, hosts
from l2atlas.pipeline.state.coverage import coverage_rows
from tests.planted import partitioned_die
from tests.project import device_name, rules_run
from tests.stored_maps import save_map

DIE = partitioned_die(sms=12, slices=6)


def slower(cycles, sms=slice(None)):
    grids = {op: grid.copy() for op, grid in DIE.cycles.items()}
    for grid in grids.values():
        grid[sms] += cycles
    return replace(DIE, cycles=grids)


def fleet(folder, *runs):
    """Each run is (die id, run name, planted die, MHz), a day after the one before."""
    models = []
    for day, (number, name, die, mhz) in enumerate(runs, start=1):
        said = {"run": name, "busy": name == "shared"}
        raw = save_map(folder, die, number, lines=96, mhz=mhz, day=day, seed=day, **said)
        models.append(folder / f"{day}.json")
        analyse_die("map", Analysis(rank_terms=1), 0, [raw]).save(models[-1])
    return {(int(row["device"][-1]), row["run"]): row for row in fleet_rows(models[::-1])}


def test_a_die_is_set_against_its_model_at_the_same_clock(tmp_path):
    usual = [(number, "a", DIE, 1500) for number in range(3)]
    rows = fleet(tmp_path, *usual, (3, "a", slower(7), 1500), (4, "a", slower(30), 1980))
    assert rows[0, "a"]["model_rms_cycles"] < 0.05
    assert rows[3, "a"]["model_shift_cycles"] == pytest.approx(7, abs=0.05)
    assert rows[3, "a"]["model_dies"] == 4
    assert next(iter(rows)) == (3, "a")
    assert "model_shift_cycles" not in rows[4, "a"]
    assert "no other die" in rows[4, "a"]["note"]


def test_a_die_is_set_against_its_last_run_at_the_same_clock(tmp_path):
    rows = fleet(
        tmp_path,
        (0, "march", DIE, 1500),
        (0, "april", slower(30), 1980),
        (0, "may", DIE, 1500),
        (0, "june", slower(6, sms=slice(3)), 1500),
    )
    previous = {run: row.get("previous_run") for (_, run), row in rows.items()}
    assert previous == {"march": None, "april": None, "may": "march", "june": "may"}
    assert "no earlier run at this clock" in rows[0, "april"]["note"]
    assert rows[0, "may"]["previous_rms_cycles"] < 0.05
    assert rows[0, "june"]["previous_shift_cycles"] == pytest.approx(1.5, abs=0.05)
    assert rows[0, "june"]["previous_rms_cycles"] == pytest.approx(3, abs=0.05)


def test_a_disturbed_run_is_marked_and_is_no_baseline(tmp_path):
    rows = fleet(tmp_path, *((0, name, DIE, 1500) for name in ("first", "shared", "last")))
    assert [run for (_, run), row in rows.items() if row["disturbed"]] == ["shared"]
    assert rows[0, "last"]["previous_run"] == "first"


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
