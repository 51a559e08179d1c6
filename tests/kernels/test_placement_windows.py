import re

import pytest

from tests import sass

OPCODES = {"load": r"LDG\.E(\.64)?\.STRONG\.GPU", "atomic": r"ATOMG\.E\.ADD\.64\.STRONG\.GPU"}


@pytest.mark.parametrize("architecture", sass.ARCHITECTURES)
@pytest.mark.parametrize("chain", ["chase", "in_place"])
@pytest.mark.parametrize("op", OPCODES)
def test_a_fast_map_window_is_a_loop_of_one_operation(op, chain, architecture):
    (window,) = sass.timed_windows(sass.disassemble("fast_map.cu", architecture)[f"{chain}_{op}"])
    (access,) = sass.memory_accesses(window)
    assert re.match(OPCODES[op], access)

    result, _ = sass.registers(access)
    after = window[window.index(access) + 1 :]
    assert any(instruction.startswith("BRA") for instruction in after)
    user = "STS" if chain == "chase" else "LOP3"  # What keeps the chain dependent.
    assert any(re.match(rf"{user}.*\b{result}\b", instruction) for instruction in after)


@pytest.mark.parametrize("architecture", sass.ARCHITECTURES)
@pytest.mark.parametrize("policy", ["planned", "queued"])
@pytest.mark.parametrize("op", OPCODES)
def test_a_task_feeds_each_result_to_its_next_operation(op, policy, architecture):
    instructions = sass.disassemble("makespan.cu", architecture)[f"{policy}_{op}"]
    chained = rf"{OPCODES[op]} (PT, )?(?P<cursor>R\d+), (desc\[UR\d+\])?\[(?P=cursor)\b"
    assert any(re.match(chained, instruction) for instruction in instructions)


@pytest.mark.parametrize("architecture", sass.ARCHITECTURES)
@pytest.mark.parametrize("policy", ["planned", "queued"])
def test_no_task_waits_for_the_answer_of_the_one_before(policy, architecture):
    instructions = sass.disassemble("makespan.cu", architecture)[f"{policy}_load"]
    wide = [each for each in instructions if re.match(r"(ATOM|RED)G?\.E\.ADD\.64", each)]
    assert any(each.startswith("RED") for each in wide)
    # Only a block's entry into the plan waits for a reply.
    assert sum(each.startswith("ATOM") for each in wide) == (policy == "planned")
