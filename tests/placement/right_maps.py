"""A buffer's map, set against what the synthetic GPU has planted."""

import numpy as np
import pytest


def assert_right(machine, mapped, array):
    """Every line has its slice, and the latencies are those of one clock."""
    offsets = np.append(np.arange(0, len(array), 128), len(array) - 1)
    truth, found = machine.memory.slice_of(array.data.ptr + offsets), mapped.slices_of(offsets)
    slices = machine.settings.slices
    assert len(set(zip(truth, found, strict=True))) == len(mapped.partition_of_slice) == slices
    assert np.array_equal(mapped.partition_of_sm, machine.die.partition_of_sm)
    names = found[np.unique(truth, return_index=True)[1]]
    cycles = np.array([mapped.latency(op)[:, names] for op in machine.die.cycles])
    planted = np.array(list(machine.die.cycles.values()))
    factor = np.median(cycles / planted)
    assert np.abs(cycles - factor * planted).max() < 0.5
    assert mapped.sm_mhz == pytest.approx(factor * machine.settings.mhz, rel=0.003)
