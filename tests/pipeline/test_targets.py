"""What a user of Snakemake expects of any workflow."""

import re
import subprocess

import pytest

from tests.planted import partitioned_die
from tests.project import rules_run
from tests.stored_maps import save_map

DIE = partitioned_die(sms=8, slices=4)


@pytest.fixture
def fresh(project):
    """A clone with one die's map, and no GPU."""
    save_map(project.folder / "results/raw", DIE, 0, lines=64)
    return project


def snapshot(project):
    return {path: path.stat().st_mtime_ns for path in (project.folder / "results").rglob("*")}


def test_a_fresh_clone_shows_its_analysis_jobs(fresh):
    before = snapshot(fresh)
    assert "analyse_map" in fresh.snakemake("--rulegraph").stdout
    assert "probe_map" in fresh.snakemake("-n", gpu={}).stdout
    assert snapshot(fresh) == before
    assert rules_run(fresh.snakemake("all", "--until", "analyse_map")) == ["analyse_map"]


def test_a_printed_command_works_when_pasted(fresh):
    (command,) = re.findall(r"PYTHONPATH=.* analyse .*", fresh.snakemake("-np", "map").stdout)
    (fresh.folder / "results/logs/analyse_map").mkdir(parents=True)
    subprocess.run(["/bin/sh", "-c", command], cwd=fresh.folder, env={"PATH": "/bin"}, check=True)
    assert len(list(fresh.folder.glob("results/models/*/default/map.json"))) == 1


def test_borrowed_models_are_made_only_for_a_target_that_needs_them(project):
    options = {"gpu": {}, "config": ["experiments=all"]}
    assert "probe_topology" not in project.snakemake("-n", "map", **options).stdout
    both = project.snakemake("-np", "map", "topology", **options).stdout
    assert re.search(r"--borrowed \S*/topology.json", both)


def test_figures_and_tables_are_made_on_request_and_kept_current(fresh):
    ending = fresh.snakemake("all").stdout.partition("(Rule: report_page)")[2]
    assert re.search(r"\d+ holds, 0 mixed, \d+ differs, \d+ not tested", ending)
    assert str(fresh.folder / "results/report.html") in ending
    assert (fresh.folder / "results/figures/map/heat_map.pdf").exists()
    assert not list(fresh.folder.glob("results/figures/map/*/"))

    idle = fresh.snakemake().stdout.partition("Nothing to be done")[2]
    assert str(fresh.folder / "results/report.html") in idle

    figure = "results/figures/map/synthetic-00000000/default/heat_map.png"
    assert rules_run(fresh.snakemake(figure)) == ["draw_map"]
    assert (fresh.folder / figure).read_bytes().startswith(b"\x89PNG")

    (fresh.folder / "results/tables/map/quantities.csv").unlink()
    plan = fresh.snakemake("-n", "all").stdout
    assert "present_map" in plan
    assert "analyse_map" not in plan
    with (fresh.folder / "workflow/l2atlas/experiments/map/statements.j2").open("a") as template:
        template.write("\n")
    plan = fresh.snakemake("-n", "all").stdout
    assert "analyse_map" in plan
    assert "draw_map" in plan


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        (["-R", "probe_map"], [], "no GPU found, so map cannot be measured again"),
        (["-R", "probe_map"], ["nodes=n1"], "give `run` a new name"),
    ],
)
def test_a_line_says_why_nothing_is_measured(fresh, arguments, config, message):
    assert message in fresh.snakemake("-n", "map", *arguments, config=config).stdout


def test_the_model_of_an_unknown_die_gets_a_message(fresh):
    said = fresh.snakemake("results/models/h100-0/default/map.json", fails=True).stdout
    assert "no observation for map of h100-0, run default" in said
