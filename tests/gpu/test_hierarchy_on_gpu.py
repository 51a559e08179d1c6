"""The hierarchy probe on a real GPU: what any GPU must show, whatever its answers are."""

import pytest

from l2atlas.experiments.hierarchy.probe import probe
from tests.planted_hierarchy import analyse_columns


def test_the_levels_are_in_order_and_the_controls_hold(probe_job):
    job = probe_job("hierarchy")
    (measurement,) = probe(job)
    found = analyse_columns(measurement.columns, sms=job.gpu.device.sms)

    l1, l2, dram = (found.value(f"hierarchy_{name}_latency") for name in ("l1", "l2_near", "dram"))
    assert 2 * l1 < l2 < dram
    assert found.value("hierarchy_l1_fill_bytes") <= found.value("hierarchy_l2_fill_bytes")
    assert found.value("hierarchy_l2_capacity_bytes") <= 1.1 * job.gpu.device.l2_bytes
    for name, (_, yes, no) in found.model["stores"].items():
        assert (yes, no) == pytest.approx((1, 0), abs=0.1), name
