"""Observations that are sound as files, and that the analysis refuses."""

from l2atlas.observations import store
from tests.planted import partitioned_die
from tests.project import rules_run
from tests.stored_maps import save_map

DIE = partitioned_die(sms=8, slices=4)
GOOD, BAD = "synthetic-00000000", "synthetic-00000001"


def save_both(raw, tmp_path):
    save_map(raw, DIE, 0, lines=64)
    sound = store.read(save_map(tmp_path, DIE, 1, lines=64))
    every_turn_bad = sound.columns | {"status": sound.columns["status"] + 1}
    store.save(raw, sound.provenance, every_turn_bad, sound.header.column_types)


def test_the_die_is_named_and_the_rest_is_reported(project, tmp_path):
    save_both(project.folder / "results/raw", tmp_path)
    for target, analyses in (("all", 2), ("map", 0)):
        done = project.snakemake(target, fails=True)
        assert f"map of {BAD} (measured here): analysis failed: no turn" in done.stdout
        assert rules_run(done).count("analyse_map") == analyses
    statuses = [row["status"].partition(":")[0] for row in project.table("map/sources.csv")]
    assert statuses == ["analysed", "analysis failed"]
    assert {row["device"] for row in project.table("summary.csv")} >= {GOOD}
    assert BAD in (project.folder / "results/report.html").read_text()

    project.snakemake("summarise", config=[f"exclude={BAD}"])


def test_a_shipped_die_that_fails_can_be_excluded_too(project, tmp_path):
    save_both(project.folder / "results/raw/shipped", tmp_path)
    assert f"map of {BAD} (shipped)" in project.snakemake("survey", fails=True).stdout
    assert rules_run(project.snakemake("survey", config=[f"exclude={BAD}"])) == ["survey"]
    assert [row["device"] for row in project.table("fleet.csv")] == [GOOD]
