import re

import pytest

from tests import sass


@pytest.mark.parametrize("architecture", sass.ARCHITECTURES)
@pytest.mark.parametrize(
    ("kernel", "opcode"),
    [("time_load", r"LDG\.E\.64\.STRONG\.GPU"), ("time_atomic", r"ATOMG\.E\.ADD\.64\.STRONG\.GPU")],
)
def test_the_window_is_a_loop_of_one_dependent_operation(kernel, opcode, architecture):
    (window,) = sass.timed_windows(sass.disassemble("map.cu", architecture)[kernel])
    (access,) = sass.memory_accesses(window)
    assert re.match(opcode, access)  # STRONG.GPU is what bypasses L1.

    result, address = sass.registers(access)
    assert result == address

    after = window[window.index(access) + 1 :]
    assert any(instruction.startswith("BRA") for instruction in after)
    assert any(re.match(rf"STS.*, {result}$", instruction) for instruction in after)
