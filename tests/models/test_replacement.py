"""The formulas, against a simulated cache."""

import numpy as np
import pytest

from l2atlas.models.curves import replacement
from tests.planted_hierarchy import CAPACITY_LINES, hit_rate


@pytest.mark.parametrize("load", [0.75, 1.25, 1.5, 2.5])
@pytest.mark.parametrize(
    ("policy", "pattern", "formula"),
    [
        ("lru", "cyclic", replacement.cyclic_lru),
        ("fifo", "cyclic", replacement.cyclic_lru),
        ("random", "cyclic", replacement.cyclic_random),
        ("newest", "cyclic", replacement.random_access),
        *((policy, "random", replacement.random_access) for policy in ("lru", "fifo", "random")),
    ],
)
def test_hit_rates(policy, pattern, formula, load):
    simulated = hit_rate(policy, pattern, int(load * CAPACITY_LINES))
    assert formula(np.array(load)) == pytest.approx(simulated, abs=0.04)


@pytest.mark.parametrize("load", [0.55, 0.625, 0.75])
def test_fifo_loses_hot_lines_that_lru_keeps(load):
    fifo, lru = (2 * hit_rate(p, "hot_set", int(load * CAPACITY_LINES)) for p in ("fifo", "lru"))
    assert lru == 1
    assert replacement.hot_set_fifo(np.array(load)) == pytest.approx(fifo, abs=0.04)
