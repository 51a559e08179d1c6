import numpy as np
import pytest

from l2atlas.experiments.hierarchy.probes.eviction import cyclic_stride


@pytest.mark.parametrize("lines", [1, 2, 30, 1024, 2310, 4097])
def test_a_lap_visits_every_line_once(lines):
    assert len(np.unique(np.arange(lines) * cyclic_stride(lines) % lines)) == lines
