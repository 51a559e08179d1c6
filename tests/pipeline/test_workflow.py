"""The workflow from outside, on a synthetic GPU."""

import shutil
import socket

import pytest

from tests.project import rules_run, uuid_of

GPU = {}


def probes(done):
    return [rule for rule in rules_run(done) if rule.startswith("probe_")]


def test_all_measures_each_gpu_once_and_then_does_nothing(project):
    two = {"dies": ["a", "b"]}
    assert probes(project.snakemake("all", gpu=two)) == ["probe_map"] * 2
    slices = [row for row in project.table("summary.csv") if row["quantity"] == "slices"]
    assert [(row["value"], row["origin"]) for row in slices] == [("8", "measured here")] * 2
    again = project.snakemake("all", gpu=two)
    assert rules_run(again) == []
    assert "your observations are from" in again.stdout

    secret = uuid_of("a")
    for content in project.raw().values():
        assert str(secret).encode() not in content
        assert secret.bytes not in content
        assert f'"{socket.gethostname()}"'.encode() not in content


def test_raw_files_survive_every_snakemake_command(project):
    project.snakemake("inventory", gpu=GPU)
    first = project.raw()
    assert probes(project.snakemake("inventory", "-R", "probe_map", gpu=GPU)) == ["probe_map"]
    both = project.raw()
    assert both.items() > first.items()

    project.snakemake("inventory", "-F", gpu={"broken": "launch"}, fails=True)
    assert probes(project.snakemake("survey", gpu=GPU)) == []
    (row,) = project.table("coverage.csv")
    assert (row["status"], row["missing"]) == ("failed", "map")
    assert "earlier observations" in row["note"]

    project.snakemake("map", "--delete-all-output", gpu=GPU)
    for derived in (project.folder / "results").iterdir():
        if derived.name != "raw":
            shutil.rmtree(derived)
    shutil.rmtree(project.folder / ".snakemake")
    assert probes(project.snakemake("inventory", gpu=GPU)) == []
    assert project.raw() == both

    newest = max(both)
    newest.write_bytes(both[newest][:-100])
    assert probes(project.snakemake("inventory", gpu=GPU)) == ["probe_map"]


def test_only_a_new_setting_measures_again(project):
    """Snakemake would rerun a job for other params, another command or another environment."""

    def is_due(*config):
        return "probe_map" in project.snakemake("-n", "map", gpu=GPU, config=config).stdout

    project.snakemake("inventory", gpu=GPU, config=["timing={stall_cycles: 20}"])
    rules = project.folder / "workflow/rules/measure.smk"
    rules.write_text(rules.read_text().replace(" --seed", "  --seed"))
    assert not is_due("timing={stall_cycles: 20.0}", "allow_busy=true")
    assert is_due("timing={loads: 32}")


def test_an_excluded_gpu_is_measured_with_a_warning(project):
    said = project.snakemake("-n", "map", gpu=GPU, config=["exclude=synthetics1-*"]).stdout
    assert "`exclude` hides what is measured on synthetics1-" in said
    assert "probe_map" in said
    assert "analyse_map" not in said


def test_shipped_dies_come_after_the_users_and_can_be_left_out(project):
    project.snakemake("inventory", gpu={"dies": ["b"]})
    raw = project.folder / "results/raw"
    (die,) = raw.iterdir()
    shutil.move(die, raw / "shipped" / die.name)
    project.snakemake("survey", gpu=GPU)
    assert [row["origin"] for row in project.table("coverage.csv")] == ["measured here", "shipped"]
    project.snakemake("survey", gpu=GPU, config=["shipped=false"])
    assert [row["origin"] for row in project.table("coverage.csv")] == ["measured here"]


def test_a_missing_feature_is_recorded_and_is_no_failure(project):
    project.snakemake("summarise", gpu={"broken": "cooperative"})
    (noise,) = (row for row in project.table("claims.csv") if row["claim"] == "noise")
    assert noise["verdict"] == "not tested"
    assert "no cooperative launch" in noise["note"]


@pytest.mark.parametrize(
    ("machine", "arguments", "config", "advice"),
    [
        (GPU, [], ["devices=3"], "is not present"),
        ({"broken": "nvrtc"}, [], [], "./reproduce"),
        (None, [], ["shiped=false"], "`shiped`"),
        (GPU, ["--workflow-profile", "slrum"], [], "no workflow profile 'slrum'"),
    ],
)
def test_a_wrong_set_up_says_what_to_do(project, machine, arguments, config, advice):
    done = project.snakemake("all", *arguments, gpu=machine, config=config, fails=True)
    assert advice in done.stdout
    assert not project.raw()
