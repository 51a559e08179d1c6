"""`l2atlas check` on planted dies and the synthetic GPU."""

import json
from dataclasses import replace

import pytest

from l2atlas.health import measuring
from l2atlas.health.cards import Card
from l2atlas.health.judging import Finding, Verdict, judge
from tests.cli.in_process import l2atlas
from tests.planted import partitioned_die
from tests.stored_maps import map_table, save_map

DIE = partitioned_die(12, 6)


def check(*arguments):
    done = l2atlas("check", "--json", *arguments)
    findings = [f for device in json.loads(done.stdout)["devices"] for f in device["findings"]]
    return done.exit_code, [finding["kind"] for finding in findings]


def test_a_model_with_no_reference_needs_a_baseline(fake_gpu, tmp_path):
    fake_gpu()
    assert check() == (3, ["no_reference"])
    l2atlas("map", "--out", tmp_path / "first.parquet")
    assert check("--baseline", tmp_path) == (0, [])


def test_a_card_that_slowed_down_raises_an_alarm(fake_gpu, tmp_path):
    machine = fake_gpu()
    l2atlas("map", "--out", tmp_path / "first.parquet")
    machine.settings.clock_factor = 0.5
    assert check("--baseline", tmp_path / "first.parquet") == (1, ["clock"])


@pytest.mark.parametrize("others", [{"other_processes": 1}, {"display": True, "neighbour_hz": 60}])
def test_a_shared_gpu_is_unknown(fake_gpu, others):
    fake_gpu(**others)
    code, kinds = check()
    assert code == 3
    assert set(kinds) <= {"busy", "disturbed"}


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [("clock", "clock", "warning"), ("clock", None, "ok"), ("clock", "slices", "unknown")],
)
def test_an_alarm_needs_two_measurements_that_agree(monkeypatch, first, second, status):
    monkeypatch.setattr(measuring, "measure_card", lambda device, attempt: (first, second)[attempt])
    monkeypatch.setattr(measuring, "_PAUSE_SECONDS", 0)

    def judge_kind(kind):
        return Verdict("card", [Finding(kind, "")] if kind else [])

    assert measuring.check_device(None, judge_kind).status == status


def test_a_table_of_another_tool_can_be_checked_against_a_baseline(tmp_path):
    for seed, name in enumerate(("old.csv", "new.csv")):
        map_table(DIE.measure(100, seed=seed)[0]).to_csv(tmp_path / name, index=False)
    assert check("--from", tmp_path / "new.csv") == (3, ["no_reference"])
    assert check("--from", tmp_path / "new.csv", "--baseline", tmp_path / "old.csv") == (0, [])


def test_a_disturbed_map_or_baseline_is_unknown(tmp_path):
    sound, shared = save_map(tmp_path, DIE, 1), save_map(tmp_path, DIE, 1, day=2, busy=True)
    assert check("--from", shared, "--baseline", sound) == (3, ["disturbed"])
    assert check("--from", sound, "--baseline", shared) == (3, ["disturbed"])


def test_mistakes_exit_as_unknown_and_never_blame_the_gpu(tmp_path):
    (tmp_path / "fleet.csv").write_text("device,run\na,b\n")
    saved = save_map(tmp_path / "raw", DIE, 1)
    assert check("--from", tmp_path / "absent.parquet") == (3, ["error"])
    assert check("--from", saved, "--baseline", tmp_path) == (3, ["error"])
    assert check("--from", saved, "--reference", tmp_path / "fleet.csv") == (3, ["error"])
    assert l2atlas("check", "--basline", saved).exit_code == 3


def test_prometheus_gets_the_status_and_each_kind(tmp_path):
    target = tmp_path / "l2atlas.prom"
    check("--from", save_map(tmp_path, DIE, 1), "--prometheus", target)
    lines = target.read_text().splitlines()
    assert 'l2atlas_check_status{device="synthetic-00000001"} 3' in lines
    assert 'l2atlas_check_finding{device="synthetic-00000001",kind="no_reference"} 1' in lines


def test_a_range_widens_with_its_dies_and_ignores_a_faulty_one():
    def status(rate, *others):
        cards = [Card(f"d{i}", "M", figures={"bandwidth_l2": r}) for i, r in enumerate(others)]
        return judge(replace(cards[0], device="new", figures={"bandwidth_l2": rate}), cards).status

    assert status(800, 1000, 1001, 1002, 300) == "warning"
    assert status(800, 850, 900, 1000, 1100, 1150) == "ok"
    assert status(2000, 1000, 1001) == "ok"
