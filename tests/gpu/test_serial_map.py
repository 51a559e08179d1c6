"""The serial probe's host side, against a synthetic GPU with planted faults."""

import numpy as np
import pytest

from l2atlas.errors import MeasurementError
from l2atlas.gpu import clock
from l2atlas.gpu.context import Kernel
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.observations import maps
from tests.fake_gpu.probes import largest_error, observed

SM_IDS = [0, 1, 2, 3, 6, 7, 8, 9, 20, 21, 22, 23]


@pytest.fixture
def probe(fake_gpu, tmp_path):
    """The observation, once its loads are checked against the planted ones."""

    def run(timing=None, lines=128, **faults):
        machine = fake_gpu(sm_ids=SM_IDS, **faults)
        timing = {"launch_ms": 5, **(timing or {})}
        observation = observed("map", tmp_path, map={"lines": lines}, timing=timing)
        assert largest_error(machine, observation.columns) < 0.3
        return observation

    return run


def test_the_timers_overhead_is_cancelled_and_rows_are_keyed_by_smid(probe):
    observation = probe()
    columns = observation.columns
    assert maps.timer_overhead(columns, "load") == pytest.approx(40, abs=0.5)
    assert (columns["attempts"] == 1).all()
    assert np.nanmedian(maps.turn_mhz(columns)) == pytest.approx(1500, abs=1)
    assert reduce_to_slices(maps.to_latency_map(columns)).slices.count == 8
    assert observation.provenance.facts["longest_launch_seconds"] < 0.0055
    assert len(np.unique(columns["address"])) == 128


@pytest.mark.parametrize(
    "fault",
    [
        {"preempt": 0.1},
        {"migrate": 0.1},
        {"clock_steps": [[6, 9, 0.99]]},
        {"crowded_launches": [0, 7]},
        {"neighbour_hz": 60},
    ],
    ids=str,
)
def test_disturbed_turns_are_repeated(probe, fault):
    columns = probe(**fault).columns
    assert 0.01 < np.mean(columns["attempts"] > 1) < 0.3
    assert (columns["status"] == 0).all()


def test_a_lasting_clock_step_is_followed(probe):
    columns = probe(clock_steps=[[40, 10**6, 0.98]]).columns
    assert (columns["status"] == 0).all()
    assert maps.turn_mhz(columns) == pytest.approx(0.98 * 1500, abs=1)


@pytest.mark.parametrize("levels", [2, 3, 6])
@pytest.mark.parametrize("loads", [256, 1024], ids=["a few hops", "many hops"])
def test_a_clock_that_hops_leaves_every_turn_at_one_clock(probe, levels, loads):
    hops = [1 - 0.01 * level for level in range(levels)]
    columns = probe({"loads": loads, "launch_ms": 100}, clock_hops=hops).columns
    assert np.mean(columns["attempts"] > 1) > 0.1
    assert (columns["status"] == 0).all()
    assert np.ptp(maps.turn_mhz(columns)) < 1


def test_turns_that_stay_bad_are_marked_and_left_out(probe):
    columns = probe(preempt=0.1, timing={"attempts": 1, "max_bad_share": 0.5}).columns
    assert 0.05 < np.mean(columns["status"] == 2) < 0.15


def test_too_many_bad_turns_give_no_map(probe):
    with pytest.raises(MeasurementError, match="stayed bad"):
        probe(preempt=0.9, timing={"attempts": 3})


def test_too_few_lines_grow_only_so_far(probe):
    assert len(np.unique(probe(lines=64, slices=40).columns["address"])) == 4 * 64


def test_warm_up_waits_for_the_clock(monkeypatch):
    readings = iter([345, 800, 1400, 1900, *[1980] * 10])
    monkeypatch.setattr(clock, "read_clocks", lambda _: (next(readings), 0.01))
    assert clock.settle_clock(None, 0.002) == 1980
    assert next(readings, None) is None


@pytest.mark.parametrize("argument", [1, 1.0, np.arange(4)[::2]])
def test_arguments_that_cupy_would_mangle_are_refused(argument):
    with pytest.raises(TypeError, match="argument 0"):
        Kernel(None)(1, 1, argument)
