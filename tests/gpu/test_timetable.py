import numpy as np
import pytest

from l2atlas.gpu.context import open_gpu
from l2atlas.gpu.timetable import Timetable
from tests.fake_gpu.modules import cupy


@pytest.mark.parametrize("visits", [3, 400])  # The second takes several launches.
def test_visits_are_serial_and_come_back_in_the_order_given(fake_gpu, visits):
    machine, rng = fake_gpu(crowding=30.0), np.random.default_rng(0)
    array = cupy.zeros(1 << 16, np.uint8)
    timetable = Timetable(open_gpu(0), array.data.ptr, rng)
    rows = rng.integers(len(timetable.sms), size=visits)
    lines = array.data.ptr + 128 * rng.integers(512, size=(visits, 4), dtype=np.uint64)
    cycles = timetable.turns("load", rows, lines, 32)
    true = machine.die.cycles["load"][rows[:, None], machine.memory.slice_of(lines)]
    assert np.ptp(cycles - true) < 1
