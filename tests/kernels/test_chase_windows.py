import re

import pytest

from tests import sass

BYPASSES_L1 = r"LDG\.E\.64\.STRONG\.GPU"
KERNELS = [
    ("chase.cu", "chase_through_l1", r"LDG\.E\.64\.STRONG\.(SM|CTA)"),
    ("chase.cu", "chase_l2", BYPASSES_L1),
    ("chase.cu", "each_load", BYPASSES_L1),
    ("chase.cu", "each_atomic", r"ATOMG\.E\.ADD\.64"),
    ("patterns.cu", "time_hops", BYPASSES_L1),
    ("patterns.cu", "time_volatile", r"LDG\.E\.64\.STRONG\.SYS"),
    ("patterns.cu", "time_uncached", r"LDG\.E\.64\.STRONG\.SYS"),
    ("patterns.cu", "time_read_only", r"LDG\.E\.NA\.64\.CONSTANT"),
    *(("prefetch.cu", f"{kind}_none", BYPASSES_L1) for kind in ("chase", "each")),
    *(
        ("prefetch.cu", f"{kind}_{size}B", rf"LDG\.E\.LTC{size}B\.64\.STRONG\.GPU")
        for kind in ("chase", "each")
        for size in (64, 128, 256)
    ),
]


@pytest.mark.parametrize("architecture", [80, 90, 120])
@pytest.mark.parametrize(("file", "kernel", "opcode"), KERNELS)
def test_the_window_holds_one_operation_and_waits_for_it(file, kernel, opcode, architecture):
    (window,) = sass.timed_windows(sass.disassemble(file, architecture)[kernel])
    (access,) = sass.memory_accesses(window)
    if architecture == 80:
        opcode = opcode.replace("256B", "128B")  # The compiler does so without a word.
    assert re.match(opcode, access)
    result, _ = sass.registers(access)
    after = window[window.index(access) + 1 :]
    assert any(re.match(rf"STS.*, {result}$", instruction) for instruction in after)


def test_the_soak_keeps_its_arithmetic_and_its_traffic():
    opcodes = {re.match(r"\w+", i)[0] for i in sass.disassemble("stability.cu", 90)["soak"]}
    assert {"FFMA", "HMMA", "LDG", "STG"} <= opcodes
