"""The fleet table gives the verdicts of `check`, with the worst cards first."""

from dataclasses import replace

import numpy as np
import pytest

from l2atlas.experiments.map.spec import Analysis
from l2atlas.health.fleet_table import COLUMNS, fleet_rows
from l2atlas.health.references import read_references
from l2atlas.pipeline.jobs.analyse import analyse_die
from l2atlas.report.tables import write_csv
from tests.planted import partitioned_die
from tests.stored_maps import save_map

DIE = partitioned_die(sms=12, slices=6)


def slower(cycles):
    return replace(DIE, cycles={op: grid + cycles for op, grid in DIE.cycles.items()})


def fleet(folder, *runs):
    """Each run is (die id, run name, planted die, MHz), a day after the one before."""
    models = []
    for day, (number, name, die, mhz) in enumerate(runs, start=1):
        said = {"run": name, "busy": name == "shared"}
        raw = save_map(folder, die, number, lines=96, mhz=mhz, day=day, seed=day, **said)
        models.append(folder / f"{day}.json")
        analyse_die("map", Analysis(rank_terms=1), 0, [raw]).save(models[-1])
    return {(int(row["device"][-1]), row["run"]): row for row in fleet_rows(models[::-1])}


def test_faulty_cards_come_first_and_are_no_references(tmp_path):
    fewer_sms = partitioned_die(sms=10, slices=6)
    fewer_slices = partitioned_die(sms=12, slices=5)
    usual = [(number, "a", DIE, 1500) for number in range(4)]
    faulty = [(4, "a", DIE, 600), (5, "a", fewer_sms, 1500), (6, "a", fewer_slices, 1500)]
    rows = fleet(tmp_path, *usual, *faulty)
    assert [row["status"] for row in rows.values()] == ["critical"] * 2 + ["warning"] + ["ok"] * 4
    assert "the SM clock is 600 MHz, against 1500" in rows[4, "a"]["reason"]
    assert "the number of SMs is 10, against 12" in rows[5, "a"]["reason"]
    assert "the number of slices is 5, against 6" in rows[6, "a"]["reason"]

    write_csv(tmp_path / "fleet.csv", list(rows.values()), COLUMNS)
    added = set(read_references([tmp_path / "fleet.csv"])) - set(read_references())
    assert added == {f"synthetic-{number:08x}" for number in range(4)}


def test_a_slice_that_stays_slow_stays_a_warning(tmp_path):
    slow = slower(60 * (np.arange(6) == 2))
    rows = fleet(tmp_path, (0, "a", DIE, 1500), (0, "b", slow, 1500), (0, "c", slow, 1500))
    assert rows[0, "b"]["previous_rms_cycles"] == pytest.approx(60 / 6**0.5, rel=0.01)
    assert "60 cycles slower than on 1 January 2026" in rows[0, "c"]["reason"]
    assert rows[0, "a"]["status"] == "unknown"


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
        (0, "june", slower(6 * (np.arange(12) < 3)[:, None]), 1500),
    )
    previous = {run: row.get("previous_run") for (_, run), row in rows.items()}
    assert previous == {"march": None, "april": None, "may": "march", "june": "may"}
    assert "no earlier run" in rows[0, "april"]["note"]
    assert rows[0, "may"]["previous_rms_cycles"] < 0.05
    assert rows[0, "june"]["previous_shift_cycles"] == pytest.approx(1.5, abs=0.05)
    assert rows[0, "june"]["previous_rms_cycles"] == pytest.approx(3, abs=0.05)


def test_a_disturbed_run_is_unknown_and_is_no_baseline(tmp_path):
    rows = fleet(tmp_path, *((0, name, DIE, 1500) for name in ("first", "shared", "last")))
    assert [run for (_, run), row in rows.items() if row["disturbed"]] == ["shared"]
    assert rows[0, "shared"]["status"] == "unknown"
    assert (rows[0, "last"]["previous_run"], rows[0, "last"]["status"]) == ("first", "ok")
