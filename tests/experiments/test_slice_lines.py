import numpy as np
import pytest

from l2atlas.experiments.shared import probing
from l2atlas.experiments.shared.slice_lines import SliceLines, find_slice_lines, sweep_lines
from tests.experiment_runs import job_on, planted_gpu
from tests.planted_serial_map import PlantedSerialMap


@pytest.fixture
def planted(monkeypatch):
    return PlantedSerialMap(monkeypatch, probing)


@pytest.fixture
def job_with(planted, monkeypatch):
    """A job and its lines, on a die whose rows `spoil` changes."""

    def make(spoil):
        def measure(*arguments, **options):
            serial = planted.measure(*arguments, **options)
            spoil(serial.columns)
            return serial

        monkeypatch.setattr(probing, "measure_serial_map", measure)
        job = job_on(planted_gpu(), "map", {})
        return job, *job.self_pointing_lines(96)

    return make


def test_slices_that_a_passing_disturbance_split_are_joined_again(planted, job_with):
    def spoil(rows):
        disturbed = (rows["sm"] < 4) & (rows["address"] > 2**20) & (len(planted.calls) == 1)
        rows["window_cycles"] += 2 * rows["loads"] * disturbed

    facts = find_slice_lines(*job_with(spoil)).facts
    assert facts["slices_at_first"] > facts["slices"] == planted.die.slices


def test_a_reference_that_a_drift_left_unresolved_is_measured_again(planted, job_with):
    def spoil(rows):
        drift = np.rint(rows["loads"] * rows["address"] / 2**21).astype(int)
        rows["window_cycles"] += drift * (rows["sm"] < 4) * (len(planted.calls) == 1)

    _, die = sweep_lines(*job_with(spoil), must_resolve=True)
    assert (die.lines.reps, die.slices.count) == (2, planted.die.slices)


def test_a_turn_that_stays_bad_costs_no_lines(job_with):
    def spoil(rows):
        rows["status"] = 2 * ((rows["sm"] == rows["rep"]) & (rows["address"] > 2**18))

    assert len(find_slice_lines(*job_with(spoil)).offsets) == 96


def test_every_slice_weighs_the_same_however_few_lines_it_has():
    groups = np.array([0, 0, 0, 0, 0, 0, 1, 2, 2])
    chosen = SliceLines(128 * np.arange(9), groups, 0, {}).balanced(np.random.default_rng(0), 4)
    assert np.bincount(groups[chosen // 128]).tolist() == [4, 4, 4]
    assert len(set(chosen[groups[chosen // 128] == 0])) == 4
