"""The partitioned kernels' machine code. Without either property, a kernel takes a third longer."""

import pytest

from l2atlas.ops import choice, kernels
from l2atlas.ops.kernels import Sizes
from tests import sass
from tests.ops.card import L2, Card


def instructions(op, table_size, batch):
    card = Card()
    sizes = Sizes(op, "float32", "int32", "int32", 4, int(table_size * L2) // 4, batch)
    variant = choice.chosen(card.device, sizes, 66)
    assert variant.partitioned
    return sass.disassemble(f"ops_{op}.cu", 90, kernels.defines(card, sizes, variant))[op]


@pytest.mark.parametrize("op", ["take", "scatter_add"])
@pytest.mark.parametrize("table_size", [0.65, 1.1])
def test_no_register_spills(op, table_size):
    found = instructions(op, table_size, 1 << 20)
    assert not [instruction for instruction in found if instruction.startswith(("STL", "LDL"))]


def test_the_thread_that_frees_the_slot_rejoins_its_warp():
    """With one load in flight, nothing else in the kernel makes a warp converge."""
    found = instructions("take", 0.8, 1 << 24)
    assert sum(instruction.startswith("WARPSYNC") for instruction in found) > 1
