"""Probes and analyses on stand-ins for cards that the project has never run on."""

import numpy as np
import pytest

from l2atlas.arrays import select_rows, stack_rows
from l2atlas.config import load_config
from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.probes import stalls as stalls_probe
from l2atlas.experiments.hierarchy.probes.bench import Bench
from l2atlas.experiments.hierarchy.questions import stalls
from l2atlas.experiments.hierarchy.readings import Readings
from tests.fake_gpu.kernels import chase
from tests.fake_gpu.probes import findings_of, largest_error, observed, open_job
from tests.fake_gpu.profiles import PROFILES


@pytest.mark.parametrize("card", PROFILES)
def test_the_map_finds_every_slice_and_partition(fake_gpu, tmp_path, card):
    machine = fake_gpu(**PROFILES[card])
    settings = load_config({"preset": "quick"}).map
    observation = observed("map", tmp_path, preset="quick")
    found = findings_of(observation)

    assert observation.provenance.device.name.startswith(f"{card}-")
    assert largest_error(machine, observation.columns) < 0.4
    planted = machine.settings
    assert (found.value("slices"), found.value("slices_resolved")) == (planted.slices, 1)
    assert found.value("partitions") == planted.partitions
    assert (found.value("r2_additive") > 0.95) == (planted.partitions == 1)
    assert found.value("turns_bad") == 0
    assert found.value("sm_clock_spread") < 0.001
    grew = len(np.unique(observation.columns["address"])) > settings.lines
    assert grew == (card == "b200")
    assert observation.provenance.settings["lines"] == settings.lines


@pytest.mark.parametrize("card", PROFILES)
def test_capacity_finds_a_far_plateau_only_with_two_partitions(fake_gpu, tmp_path, card):
    planted = fake_gpu(**PROFILES[card]).settings
    found = findings_of(observed("capacity", tmp_path, preset="quick"))
    assert found.value("capacity_plateaus") == 2 + planted.partitions
    assert found.value("near_capacity_bytes") == planted.l2_bytes / planted.partitions
    assert found.value("dram_latency") == chase.DRAM


def test_stability_compares_maps_at_one_level_of_a_hopping_clock(fake_gpu, tmp_path):
    fake_gpu(**PROFILES["l40"])
    patient = {"cooldown_seconds": 3600}  # So that a slow machine does not end the wait.
    found = findings_of(observed("stability", tmp_path, preset="quick", stability=patient))
    assert found.value("stability_r") > 0.9999
    assert found.value("stability_rms") < 0.2


def row_sum_answer(columns, sms):
    sheet = Sheet()
    stalls.row_sums(sheet, Readings(columns), sms)
    return sheet.answers[0]["answer"]


@pytest.mark.parametrize(
    ("card", "dram_share", "from_plain_rows"),
    [("l40", 1, "yes"), ("l40", 0.7, "inconclusive"), ("b200", 1, "yes")],
)
def test_the_row_sum_steps_whatever_the_bandwidth(
    fake_gpu, monkeypatch, card, dram_share, from_plain_rows
):
    machine = fake_gpu(**PROFILES[card])
    machine.settings.dram_gb_per_second *= dram_share
    sms = len(machine.die.sms)
    monkeypatch.setattr(Bench, "empty_l2", lambda _: None)
    with open_job("hierarchy", hierarchy={"rounds": 2}) as job:
        columns = stack_rows(list(stalls_probe._sums(Bench(job), 256)))
    assert row_sum_answer(columns, sms) == "yes"
    plain = select_rows(columns, columns["case"] != "overlapping_rows")
    assert row_sum_answer(plain, sms) == from_plain_rows
