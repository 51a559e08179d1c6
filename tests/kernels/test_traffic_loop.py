import re

import pytest

from tests import sass

WIDE_LOAD = re.compile(r"LDG\.E\.128\.STRONG\.GPU")  # STRONG.GPU is what bypasses L1.


@pytest.mark.parametrize("architecture", sass.ARCHITECTURES)
def test_a_whole_burst_follows_the_pacing_clock_and_is_in_flight_at_once(architecture):
    """Hoisted out of the loop, the loads would come before the clock read that paces it."""
    instructions = sass.disassemble("traffic.cu", architecture)["traffic"]
    loads = [i for i, instruction in enumerate(instructions) if WIDE_LOAD.match(instruction)]
    warm_up, timed = loads[:8], loads[8:]
    assert len(timed) == 8
    between = instructions[warm_up[-1] : timed[0]]
    assert any("SR_CLOCKLO" in instruction for instruction in between)
    burst = instructions[timed[0] : timed[-1]]
    assert not [i for i in burst if i.startswith(("LOP3", "BRA"))]


@pytest.mark.parametrize("architecture", [a for a in sass.ARCHITECTURES if a >= 90])
def test_the_window_between_sms_is_a_loop_of_one_dependent_load(architecture):
    (window,) = sass.timed_windows(sass.disassemble("traffic.cu", architecture)["sm_to_sm"])
    (access,) = sass.memory_accesses(window)
    result, address = sass.registers(access)
    assert result == address
