import numpy as np

from l2atlas.config import load_config, probe_settings
from l2atlas.experiments import probing
from l2atlas.experiments.slice_lines import SliceLines, find_slice_lines
from tests.experiment_runs import planted_gpu
from tests.planted_serial_map import PlantedSerialMap


def test_slices_that_a_passing_disturbance_split_are_joined_again(monkeypatch):
    planted = PlantedSerialMap(monkeypatch, probing)

    def measure(*arguments, **options):
        serial = planted.measure(*arguments, **options)
        rows = serial.columns
        disturbed = (rows["sm"] < 4) & (rows["address"] > 2**20) & (len(planted.calls) == 1)
        rows["window_cycles"] += 2 * rows["loads"] * disturbed
        return serial

    monkeypatch.setattr(probing, "measure_serial_map", measure)
    settings = probe_settings(load_config(), "map")
    job = probing.ProbeJob(planted_gpu(), "map", "test", 0, 1, settings)
    facts = find_slice_lines(job, *job.self_pointing_lines(96)).facts
    assert facts["slices_at_first"] > facts["slices"] == planted.die.slices


def test_a_turn_that_stays_bad_costs_no_lines(monkeypatch):
    planted = PlantedSerialMap(monkeypatch, probing)

    def measure(*arguments, **options):
        serial = planted.measure(*arguments, **options)
        rows = serial.columns
        rows["status"] = 2 * ((rows["sm"] == rows["rep"]) & (rows["address"] > 2**18))
        return serial

    monkeypatch.setattr(probing, "measure_serial_map", measure)
    settings = probe_settings(load_config(), "map")
    job = probing.ProbeJob(planted_gpu(), "map", "test", 0, 1, settings)
    assert len(find_slice_lines(job, *job.self_pointing_lines(96)).offsets) == 96


def test_every_slice_weighs_the_same_however_few_lines_it_has():
    groups = np.array([0, 0, 0, 0, 0, 0, 1, 2, 2])
    chosen = SliceLines(128 * np.arange(9), groups, 0, {}).balanced(np.random.default_rng(0), 4)
    assert np.bincount(groups[chosen // 128]).tolist() == [4, 4, 4]
    assert len(set(chosen[groups[chosen // 128] == 0])) == 4
