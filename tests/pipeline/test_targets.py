"""What a user of Snakemake expects of any workflow."""

import re
import tarfile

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
    assert "analyse_map" in fresh.snakemake("-n", gpu={}).stdout
    assert snapshot(fresh) == before
    fresh.snakemake("--touch")
    assert rules_run(fresh.snakemake("all", "--until", "analyse_map")) == ["analyse_map"]


def test_the_fork_server_is_told_each_jobs_own_experiment(fresh):
    commands = fresh.snakemake("-n", "-p", "map").stdout
    for job in ("analyse", "compare", "present"):
        assert f"launch {job} map " in commands

    # Snakemake evaluates a command once to print it, and again to run it.
    launch = fresh.folder / "workflow/l2atlas/pipeline/engine/launch.py"
    main = "def main() -> None:\n"
    launch.write_text(launch.read_text().replace(main, f"{main}    print('Told', *sys.argv[1:])\n"))
    told = re.findall(r"Told \w+ (\w+)", fresh.snakemake("map", gpu={}).stdout)
    assert set(told) == {"map"}


def test_borrowed_models_are_made_only_for_a_target_that_needs_them(project):
    options = {"gpu": {}, "config": ["experiments=all"]}
    alone = project.snakemake("-n", "-p", "map", **options).stdout
    assert '"borrowed": []' in alone
    assert "probe_topology" not in alone
    both = project.snakemake("-n", "-p", "map", "topology", **options).stdout
    assert re.search(r'"borrowed": \["[^"]*/topology.json"', both)


def test_local_jobs_have_no_rate_limit_but_the_users_own(fresh):
    target = ("--verbose", "-F", "inventory")
    assert "Submitting maximum" not in fresh.snakemake(*target).stdout
    limited = fresh.snakemake(*target, "--max-jobs-per-timespan", "7/1s")
    assert "Submitting maximum 7 " in limited.stdout


def test_each_figure_and_table_is_an_output(fresh):
    figure, table = "results/figures/map/heat_map.png", "results/tables/map/quantities.csv"
    fresh.snakemake(figure)
    assert (fresh.folder / figure).read_bytes().startswith(b"\x89PNG")
    content = (fresh.folder / table).read_bytes()

    ending = fresh.snakemake("all").stdout.partition("(Rule: report_page)")[2]
    assert "measured nothing" in ending
    page = (fresh.folder / "results/report.html").read_text()
    on_the_page = re.findall(r">(?:holds|differs|not tested): (\d+)<", page)
    assert on_the_page == re.findall(r"(\d+) (?:holds|differs|not tested)", ending) != []
    assert str(fresh.folder / "results/report.html") in ending
    assert "results/figures" not in ending
    (exported,) = fresh.folder.glob("results/simulators/*/default/accel-sim.config")
    assert "-gpgpu_n_clusters 8\n" in exported.read_text()

    idle = fresh.snakemake().stdout.partition("Nothing to be done")[2]
    assert str(fresh.folder / "results/report.html") in idle

    built = snapshot(fresh)
    fresh.snakemake("-n", "all", config=["shipped=false", "exclude=*"])
    assert snapshot(fresh) == built

    (fresh.folder / table).unlink()
    assert set(rules_run(fresh.snakemake("all"))) == {"present_map", "report_page", "all"}
    (fresh.folder / table).unlink()
    fresh.snakemake("artifact")
    with tarfile.open(fresh.folder / "results/l2atlas-artifact.tar.gz") as tar:
        assert tar.extractfile(f"l2atlas-artifact/{table}").read() == content


def test_without_a_gpu_a_line_says_why_nothing_is_measured(fresh):
    said = fresh.snakemake("-n", "map", "-R", "probe_map").stdout
    assert "no GPU found, so map cannot be measured again" in said
    assert "no GPU found, so the probe settings of map have no effect" in said


def test_a_campaign_says_why_a_probe_cannot_be_forced(project):
    said = project.snakemake("-n", "map", "-R", "probe_map", config=["nodes=n1"]).stdout
    assert "give `run` a new name" in said


def test_the_model_of_an_unknown_die_gets_a_message(fresh):
    said = fresh.snakemake("results/models/h100-0/default/map.json", fails=True).stdout
    assert "no observation for map of h100-0, run default" in said
