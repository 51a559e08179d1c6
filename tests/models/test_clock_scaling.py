import numpy as np
import pytest

from l2atlas.models.slices.clock_scaling import rescale
from l2atlas.models.statistics import rms
from tests.planted import partitioned_die

COLD = partitioned_die(sms=64).cycles["load"]
ON_SM_CLOCK = 140


def stepped(steps, cold=COLD):
    """The map and its clocks, with the SMs spread over (SM clock, L2 clock) steps."""
    sm_clock, l2_clock = np.array(steps)[np.arange(len(cold)) % len(steps)].T[..., None]
    cycles = ON_SM_CLOCK + (cold - ON_SM_CLOCK) * sm_clock / l2_clock
    return cycles, np.broadcast_to(sm_clock, cold.shape).copy()


STEPS = {
    "the cold clock": [(1, 1)],
    "one step": [(0.85, 1)],
    "L2 keeps its clock": [(0.85, 1), (0.92, 1), (0.98, 1)],
    "L2 slows at the lowest step": [(0.72, 0.85), (0.84, 1), (0.96, 1)],
}


@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
def test_the_cold_map_is_recovered_at_any_clocks(steps):
    rescaled = rescale(*stepped(steps), COLD)
    assert np.isfinite(rescaled).all()
    assert rms(rescaled - COLD) < 0.1


@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
@pytest.mark.parametrize("where", [np.s_[:4], np.s_[:, 3]], ids=["four SMs", "one slice"])
def test_a_change_of_map_survives_rescaling(steps, where):
    changed = COLD.copy()
    changed[where] += 6
    assert (rescale(*stepped(steps, changed), COLD) - COLD)[where].mean() > 4


def test_an_sm_alone_at_its_clock_is_left_out_and_spoils_no_other():
    cycles, clocks = stepped([(0.95, 1)])
    cycles[5], clocks[5] = 0.8 * cycles[5], 0.7
    rescaled = rescale(cycles, clocks, COLD)
    assert np.flatnonzero(np.isnan(rescaled).any(axis=1)).tolist() == [5]
    assert rms(rescaled - COLD) < 0.1


def test_a_map_with_no_good_turn_stays_unknown():
    nothing = np.full(COLD.shape, np.nan)
    assert np.isnan(rescale(nothing, nothing, COLD)).all()
