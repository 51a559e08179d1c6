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
    for figure in ("profile", "heat_map", "fit"):
        assert (project.folder / f"results/figures/map/{figure}.pdf").stat().st_size > 1000
    assert rules_run(project.snakemake("all", gpu=two)) == []

    secret = uuid_of("a")
    for content in project.raw().values():
        assert str(secret).encode() not in content
        assert secret.bytes not in content
        assert f'"{socket.gethostname()}"'.encode() not in content


def test_raw_files_survive_every_snakemake_command(project):
    project.snakemake("map", gpu=GPU)
    first = project.raw()

    assert probes(project.snakemake("map", "-R", "probe_map", gpu=GPU)) == ["probe_map"]
    both = project.raw()
    (newer,) = set(both) - set(first)
    assert both.items() > first.items()
    assert project.table("map/sources.csv")[0]["observations"] == newer.name

    project.snakemake("map", "-F", gpu={"broken": "launch"}, fails=True)
    assert project.raw() == both
    project.snakemake("map", "--delete-all-output", gpu=GPU)
    assert project.raw() == both
    project.snakemake("map", "-F")
    assert project.raw() == both

    for derived in (project.folder / "results").iterdir():
        if derived.name != "raw":
            shutil.rmtree(derived) if derived.is_dir() else derived.unlink()
    shutil.rmtree(project.folder / ".snakemake")
    assert probes(project.snakemake("map", gpu=GPU)) == []
    assert project.raw() == both


def test_a_change_reruns_just_what_depends_on_it(project):
    project.snakemake("map", gpu=GPU)

    def after_editing(*files, config=()):
        for file in files:
            with (project.folder / file).open("a") as source:
                source.write("\n")
        return set(rules_run(project.snakemake("map", gpu=GPU, config=config))) - {"map"}

    package = "workflow/l2atlas"
    assert after_editing(f"{package}/gpu/serial_map.py", "kernels/map.cu") == set()
    assert after_editing(f"{package}/experiments/map/figures.py") == {"present_map"}
    assert after_editing(f"{package}/models/slices/clustering.py") == {
        "analyse_map",
        "compare_map",
        "present_map",
    }
    assert "probe_map" in after_editing(config=["timing={loads: 32}"])


def test_only_the_plan_starts_a_probe(project):
    """Snakemake would rerun a job for other params, another command or another environment."""
    project.snakemake("inventory", gpu=GPU, config=["timing={stall_cycles: 20}"])
    assert (
        "probe_map"
        not in project.snakemake(
            "-n", "inventory", gpu=GPU, config=["timing={stall_cycles: 20.0}"]
        ).stdout
    )
    rules = project.folder / "workflow/rules/measure.smk"
    rules.write_text(rules.read_text().replace('command("probe")', 'command("probe") + " "'))
    assert probes(project.snakemake("inventory", gpu=GPU)) == []


def test_measuring_an_excluded_gpu_gets_a_warning(project):
    said = project.snakemake("-n", "map", gpu=GPU, config=["exclude=synthetics1-*"]).stdout
    assert "`exclude` hides what is measured on synthetics1-" in said


def test_shipped_dies_come_after_the_users_and_can_be_left_out(project):
    project.snakemake("map", gpu={"dies": ["b"]})
    raw = project.folder / "results/raw"
    (die,) = raw.iterdir()
    shutil.move(die, raw / "shipped" / die.name)

    without_gpu = project.snakemake("all")
    assert without_gpu.stdout.count("no GPU") == 1
    assert {row["origin"] for row in project.table("summary.csv")} == {"shipped"}

    assert "analyse_map" in rules_run(project.snakemake("all", gpu=GPU))
    origins = [row["origin"] for row in project.table("claims.csv") if row["claim"] == "noise"]
    assert origins == ["measured here", "shipped"]

    project.snakemake("all", gpu=GPU, config=["shipped=false"])
    assert {row["origin"] for row in project.table("summary.csv")} == {"measured here"}


def test_artifact_never_measures(project):
    assert probes(project.snakemake("artifact", "-F", gpu=GPU)) == []
    assert not project.raw()
    claims = {row["claim"]: row for row in project.table("claims.csv")}
    assert {row["verdict"] for row in claims.values()} == {"not tested"}
    assert "no observations" in claims["noise"]["note"]
    assert "`experiments` leaves out `capacity`" in claims["capacity"]["note"]


def test_a_missing_feature_is_recorded_and_all_still_finishes(project):
    project.snakemake("all", gpu={"broken": "cooperative"})
    (noise,) = (row for row in project.table("claims.csv") if row["claim"] == "noise")
    assert noise["verdict"] == "not tested"
    assert "no cooperative launch" in noise["note"]


@pytest.mark.parametrize(
    ("machine", "config", "advice"),
    [
        (GPU, ["devices=3"], "is not present"),
        (None, ["devices=0"], "is not present"),
        ({"broken": "nvrtc"}, [], "./reproduce"),
        (None, ["shiped=false"], "`shiped`"),
        (None, ["timing={loads: many}"], "`timing.loads`"),
    ],
)
def test_a_wrong_set_up_says_what_to_do(project, machine, config, advice):
    assert advice in project.snakemake("all", gpu=machine, config=config, fails=True).stdout
