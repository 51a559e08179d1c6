"""The die as tables, for people who configure simulators."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Ints, flatten_grid
from l2atlas.experiments.findings import Rows
from l2atlas.latency_map import mean_of_known
from l2atlas.models.geometry.distance import FloorPlan
from l2atlas.models.slices.slice_map import SliceMap


def die_tables(
    die: SliceMap, groups: Columns, partition_of_tpc: Ints, plans: list[FloorPlan]
) -> dict[str, Rows]:
    tpcs, homes = groups["tpc"], die.slices.partition_of_slice
    partition_of_sm, slices = partition_of_tpc[tpcs], np.arange(len(homes))
    loads, atomics, near = die.mean("load"), die.mean("atomic"), partition_of_sm[:, None] == homes

    x, depth = np.zeros((2, len(partition_of_tpc)))
    floor_plan = []
    for partition, plan in enumerate(plans):
        members = partition_of_tpc == partition
        x[members], depth[members] = plan.sm_x, plan.sm_depth
        sms = members[tpcs]
        floor_plan += _rows(
            seen_from=partition,
            kind=np.repeat(["sm", "slice"], [sms.sum(), len(slices)]),
            number=np.append(die.lines.sms[sms], slices),
            x_cycles=np.append(x[tpcs[sms]], plan.slice_x),
            depth_cycles=np.append(depth[tpcs[sms]], plan.slice_depth),
            base_cycles=plan.base,
        )
    return {
        "sms": _rows(
            **groups,
            partition=partition_of_sm,
            load_cycles=loads.mean(axis=1),
            x_cycles=x[tpcs],
            depth_cycles=depth[tpcs],
        ),
        "slices": _rows(
            slice=slices,
            partition=homes,
            load_cycles=loads.mean(axis=0),
            load_min_cycles=loads.min(axis=0),
            load_max_cycles=loads.max(axis=0),
            atomic_near_cycles=mean_of_known(np.where(near, atomics, np.nan), axis=0),
            atomic_far_cycles=mean_of_known(np.where(near, np.nan, atomics), axis=0),
            # A slice's place is as its own partition sees it.
            x_cycles=np.array([plan.slice_x for plan in plans])[homes, slices],
            depth_cycles=np.array([plan.slice_depth for plan in plans])[homes, slices],
        ),
        "latencies": latency_rows(die),
        "floor_plan": floor_plan,
    }


def latency_rows(die: SliceMap) -> Rows:
    """A row for each operation and SM, and a column for each slice."""
    rows = []
    for op in die.lines.cycles:
        by_slice = {f"slice_{index}": cycles for index, cycles in enumerate(die.mean(op).T)}
        rows += _rows(op=op, sm=die.lines.sms, **by_slice)
    return rows


def _rows(**columns: Any) -> Rows:
    """Columns that broadcast together, as rows with two decimals."""
    cells = (c.round(2) if c.dtype == float else c for c in flatten_grid(**columns).values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
