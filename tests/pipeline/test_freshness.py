"""An old result is never shown as new, and names stay as they were typed."""

import os
import shutil
import subprocess
import sys

import pytest

import l2atlas
from l2atlas.experiments.findings import Result
from l2atlas.pipeline.engine.code import code_of
from tests.planted import partitioned_die
from tests.project import device_name, rules_run
from tests.stored_maps import save_map

DIE = partitioned_die(sms=8, slices=4)
LARGER_DIE = partitioned_die(sms=8, slices=6)


def test_load_gives_the_newest_figures_after_one_experiment_is_run(project):
    def slices():
        summary = l2atlas.load(project.folder / "results").summary
        return list(summary["value"][summary["quantity"] == "slices"])

    raw = project.folder / "results/raw"
    misdated = save_map(raw, DIE, 0, lines=64, time="2999-01-01T00:00:00Z")
    said = project.snakemake("map", "summarise").stdout
    assert f"{misdated.name} is dated in the future" in said
    assert slices() == [4]

    # Neither an old file date, as `rsync -a` leaves, nor the loss of Snakemake's records hides it.
    os.utime(save_map(raw, LARGER_DIE, 0, lines=96), (1e9, 1e9))
    shutil.rmtree(project.folder / ".snakemake")
    said = project.snakemake("map").stdout
    assert "measured nothing; your observations are from 20" in said
    assert slices() == [6]


def test_the_shipped_dies_share_a_job_and_an_added_die_repeats_no_analysis(project):
    def analyses():
        return [rule for rule in rules_run(project.snakemake("survey")) if rule != "survey"]

    raw = project.folder / "results/raw"
    for number in (0, 1):
        save_map(raw / "shipped", DIE, number, lines=64)
    assert analyses() == ["analyse_shipped_map"]
    save_map(raw / "shipped", DIE, 2, lines=64)
    save_map(raw, DIE, 3, lines=64)
    assert analyses() == ["analyse_map"] * 2
    assert len(project.table("fleet.csv")) == 4


def test_a_shipped_die_that_is_measured_here_gets_its_new_result(project):
    gpu = {"dies": ["a"]}
    project.snakemake("inventory", gpu=gpu)
    raw = project.folder / "results/raw"
    shutil.move(raw / device_name("a"), raw / "shipped" / device_name("a"))
    shutil.rmtree(project.folder / ".snakemake")
    assert "analyse_shipped_map" in rules_run(project.snakemake("survey"))
    project.snakemake("survey", gpu=gpu)
    (model,) = project.folder.glob("results/models/*/*/map.json")
    assert Result.load(model).origin == "measured here"
    assert rules_run(project.snakemake("survey", gpu=gpu)) == []


def test_a_damaged_derived_file_is_named_and_made_again_once_deleted(project):
    save_map(project.folder / "results/raw", DIE, 0, lines=64)
    project.snakemake("survey")
    (model,) = project.folder.glob("results/models/*/*/map.json")
    sound = model.read_bytes()
    model.write_bytes(sound[:100])
    said = project.snakemake("survey", fails=True).stdout
    assert f"{model.relative_to(project.folder)} is damaged" in said
    assert "Delete it" in said
    model.unlink()
    project.snakemake("survey")
    assert model.read_bytes() == sound


def test_a_job_depends_on_the_code_that_it_runs_and_no_other():
    def uses(module, *job):
        return any(path.endswith(f"/{module}.py") for path in code_of(*job))

    analysis, figures = ("analyse", ["map"], "analysis"), ("present", ["map"], "figures")
    assert uses("observations/store", *analysis)
    assert uses("map/figures", *figures)
    assert not uses("map/figures", *analysis)
    assert not uses("gpu/serial_map", *analysis)
    assert not uses("capacity/analysis", *analysis)


def test_a_job_depends_on_the_templates_that_it_fills():
    def templates(*job):
        return {path.rpartition("/l2atlas/")[2] for path in code_of(*job) if path[-3:] != ".py"}

    assert "experiments/map/statements.j2" in templates("analyse", ["map"], "analysis")
    assert "report/templates/base.html" not in templates("analyse", ["map"], "analysis")
    for job in ("present", "summarise", "page"):
        assert "report/templates/base.html" in templates(job, ["map"])


def test_a_linked_folder_is_part_of_the_store(project, tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "scratch/circle").symlink_to(tmp_path / "scratch")
    link = project.folder / "results/raw" / device_name("a")
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "scratch")
    done = project.snakemake("inventory", gpu={}, config=["run=1.10"])
    assert f"measured on {device_name('a')}: map" in done.stdout
    assert (link / "1.10").is_dir()
    assert rules_run(project.snakemake("inventory", gpu={}, config=["run=1.10"])) == []


@pytest.mark.parametrize("run", ["2026-12-26", "1.10"])
def test_a_name_that_looks_like_a_number_is_kept(project, run):
    save_map(project.folder / "results/raw", DIE, 0x12345E12, lines=16)
    # As Notepad saves it.
    (project.folder / "mine.yaml").write_text(f"run: {run}\r\n", encoding="utf-8-sig")
    options = ("-n", "map", "--configfile", "mine.yaml")
    said = project.snakemake(*options, config=["exclude=12345e12"], gpu={}).stdout
    assert f"{device_name('a')}, run {run}\n" in said
    assert "synthetic-12345e12" not in said
    assert "matches no observation" not in said


def test_a_read_only_results_folder_gets_a_message(project):
    (project.folder / "results").mkdir(mode=0o555)
    # Root may write anywhere, unless it gives that right up.
    bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    for gpu, cause in ((None, "results is read-only"), ({}, "Permission denied: 'results/")):
        command = [*bound, sys.executable, "-m", "l2atlas", "run", "inventory"]
        options = {"cwd": project.folder, "env": project.environment(gpu), "text": True}
        said = subprocess.run(command, capture_output=True, **options).stderr
        assert cause in said.splitlines()[-1], said


def test_what_would_crash_snakemake_gets_a_message(project):
    (project.folder / "mine.yaml").write_text("run: été", encoding="utf-16")
    assert "not UTF-8" in project.l2atlas("run", "--configfile", "mine.yaml", fails=True).stdout
    no_folder = str(project.folder / "mine.yaml")
    said = project.l2atlas("run", fails=True, XDG_CACHE_HOME=no_folder).stdout
    assert "set XDG_CACHE_HOME" in said
