"""Faults planted in shipped observations, and the shipped dies as they are."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.health.cards import card_from_file, card_from_map
from l2atlas.health.judging import judge
from l2atlas.health.references import read_references
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.observations import store
from l2atlas.observations.maps import to_latency_map
from tests.cli.in_process import l2atlas

H100, OTHER_H100, H200 = "h100-3dcaa27d", "h100-96f35309", "h200-3115013b"
REFERENCES = list(read_references().values())


def map_file(device, repeat):
    return next((paths.SHIPPED / device / "default").glob(f"map.{repeat}.*"))


@cache
def baseline(device):
    return card_from_file(map_file(device, 0))


@cache
def later(device):
    """The die's map on other pages, and the slice of each of its rows."""
    observation = store.read(map_file(device, 1))
    die = reduce_to_slices(to_latency_map(observation.columns))
    lines = np.searchsorted(die.lines.addresses, observation.columns["address"])
    return observation, die.slices.of_line[lines]


def card(device, keep=slice(None), claims=None, **changed_columns):
    observation, _ = later(device)
    columns = {name: rows[keep] for name, rows in (observation.columns | changed_columns).items()}
    provenance = replace(
        observation.provenance, device=later(claims or device)[0].provenance.device
    )
    return card_from_map(provenance, columns, reduce_to_slices(to_latency_map(columns)))


def slower(device, rows, cycles):
    columns = later(device)[0].columns
    return card(device, window_cycles=columns["window_cycles"] + cycles * columns["loads"] * rows)


def in_baseline(device, number):
    """Each map numbers its slices, and a finding gives the baseline's number."""
    before, now = baseline(device).fingerprint.latency, card(device).fingerprint.latency
    return np.abs(before - now[:, [number]]).mean(axis=0).argmin()


def only_finding(found, device=H100):
    (finding,) = judge(found, REFERENCES, [baseline(device)]).findings
    return finding


@pytest.mark.parametrize("device", [reference.device for reference in REFERENCES])
def test_a_shipped_die_is_normal_and_its_reference_row_is_current(device):
    assert judge(card(device), REFERENCES, [baseline(device)]).status == "ok"
    row = read_references()[device].figures
    assert baseline(device).figures == pytest.approx(
        {name: row[name] for name in baseline(device).figures}, rel=1e-4
    )


def test_every_shipped_map_is_in_the_reference():
    mapped = {path.parts[-3] for path in paths.SHIPPED.glob("*/default/map.0.*")}
    assert set(read_references()) == mapped


@pytest.mark.parametrize("cycles", [10, 60])
def test_a_slower_slice_is_named(cycles):
    finding = only_finding(slower(H100, later(H100)[1] == 17, cycles))
    assert finding.status == "warning"
    assert (
        finding.message
        == f"slice {in_baseline(H100, 17)} is {cycles} cycles slower than on 25 December 2026"
    )


def test_a_much_slower_slice_shows_without_a_baseline():
    (finding,) = judge(slower(H100, later(H100)[1] == 17, 60), REFERENCES).findings
    assert finding.kind == "slow_slice"


def test_a_slower_tpc_is_named_and_so_is_a_whole_gpc():
    found = slower(H100, later(H100)[0].columns["sm"] // 2 == 20, 10)
    assert "SMs 40 and 41 are up to 10 cycles slower" in only_finding(found).message
    assert "all of GPC 20" in only_finding(replace(found, gpcs=np.arange(132) // 2)).message


@pytest.mark.parametrize("device", [H100, H200])
def test_a_lost_slice_is_named(device):
    finding = only_finding(card(device, keep=later(device)[1] != 17), device)
    assert (finding.status, finding.kind) == ("critical", "slices")
    assert f"slice {in_baseline(device, 17)} answered" in finding.message


def test_a_slice_that_the_baseline_lacks_is_not_ok():
    fewer = card(H100, keep=later(H100)[1] != 17)
    (finding,) = judge(baseline(H100), REFERENCES, [fewer]).findings
    assert finding.kind == "floor_plan"


def test_two_lost_sms_are_critical():
    finding = only_finding(card(H100, keep=later(H100)[0].columns["sm"] < 130))
    assert (finding.status, finding.kind) == ("critical", "sms")


def test_a_low_clock_is_a_warning():
    found = card(H100, turn_ns=later(H100)[0].columns["turn_ns"] / 0.4)
    assert only_finding(found).kind == "clock"
    assert "792 MHz, against 1980" in judge(found, REFERENCES).reason


@pytest.mark.parametrize(("device", "claims"), [(OTHER_H100, H100), ("h200-8b826925", H200)])
def test_another_die_under_the_same_name_is_critical(device, claims):
    finding = only_finding(card(device, claims=claims), claims)
    assert (finding.status, finding.kind) == ("critical", "other_die")


def test_another_card_than_the_baseline_is_a_warning():
    assert only_finding(card(OTHER_H100)).kind == "other_card"


@pytest.mark.parametrize(("device", "claims"), [(H200, H100), (H100, H200)])
def test_a_mislabelled_card_is_given_its_model(device, claims):
    verdict = judge(card(device, claims=claims), REFERENCES)
    assert verdict.status == "critical"
    assert f"measures like the {baseline(device).model}," in verdict.reason


def test_the_command_judges_a_saved_map():
    done = l2atlas("check", "--from", map_file(H100, 1), "--json")
    assert done.exit_code == 0
    assert json.loads(done.stdout) == {
        "status": "ok",
        "devices": [{"device": H100, "status": "ok", "findings": []}],
    }
