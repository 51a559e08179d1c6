"""The die as tables, for people who configure simulators."""

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.findings import Rows
from l2atlas.experiments.topology.groups import Groups
from l2atlas.latency_map import mean_of_known
from l2atlas.models.geometry.distance import FloorPlan
from l2atlas.models.geometry.sm_groups import UNKNOWN
from l2atlas.models.slices.slice_map import SliceMap

_DECIMALS = 2


def die_tables(
    die: SliceMap, groups: Groups, partition_of_tpc: Ints, floor_plans: list[FloorPlan]
) -> dict[str, Rows]:
    sms = _sm_rows(die, groups, partition_of_tpc, floor_plans)
    return {
        "sms": sms,
        "slices": _slice_rows(die, partition_of_tpc[groups.tpcs], floor_plans),
        "latencies": latency_rows(die),
        "floor_plan": _floor_plan_rows(sms, floor_plans),
    }


def _sm_rows(
    die: SliceMap, groups: Groups, partition_of_tpc: Ints, floor_plans: list[FloorPlan]
) -> Rows:
    rows = []
    means = die.mean("load").mean(axis=1)
    for index, (tpc, gpc) in enumerate(zip(groups.tpcs, groups.gpcs, strict=True)):
        partition = partition_of_tpc[tpc]
        place = np.count_nonzero(partition_of_tpc[:tpc] == partition)
        source = "counters" if groups.by_clusters[index] == UNKNOWN else "clusters"
        rows.append(
            {
                "sm": die.lines.sms[index],
                "tpc": tpc,
                "gpc": None if gpc == UNKNOWN else gpc,
                "gpc_source": None if gpc == UNKNOWN else source,
                "counter_group": groups.by_counters[index],
                "partition": partition,
                "load_cycles": means[index].round(_DECIMALS),
                "x_cycles": floor_plans[partition].sm_x[place].round(_DECIMALS),
                "depth_cycles": floor_plans[partition].sm_depth[place].round(_DECIMALS),
            }
        )
    return rows


def _slice_rows(die: SliceMap, partition_of_sm: Ints, floor_plans: list[FloorPlan]) -> Rows:
    """Positions are as seen from the slice's partition."""
    homes, loads, atomics = die.slices.partition_of_slice, die.mean("load"), die.mean("atomic")
    near = partition_of_sm[:, None] == homes
    slices = np.arange(len(homes))
    columns: dict[str, Floats] = {
        "load_cycles": loads.mean(axis=0),
        "load_min_cycles": loads.min(axis=0),
        "load_max_cycles": loads.max(axis=0),
        "atomic_near_cycles": mean_of_known(np.where(near, atomics, np.nan), axis=0),
        "atomic_far_cycles": mean_of_known(np.where(near, np.nan, atomics), axis=0),
        "x_cycles": np.array([plan.slice_x for plan in floor_plans])[homes, slices],
        "depth_cycles": np.array([plan.slice_depth for plan in floor_plans])[homes, slices],
    }
    return [
        {"slice": index, "partition": homes[index]}
        | {name: values[index].round(_DECIMALS) for name, values in columns.items()}
        for index in slices
    ]


def _floor_plan_rows(sms: Rows, floor_plans: list[FloorPlan]) -> Rows:
    """The whole distance model: for each partition, its SMs and every slice as they see it."""
    rows = []
    for partition, plan in enumerate(floor_plans):
        members = [row for row in sms if row["partition"] == partition]
        places = [("sm", row["sm"], row["x_cycles"], row["depth_cycles"]) for row in members]
        places += [("slice", n, x, plan.slice_depth[n]) for n, x in enumerate(plan.slice_x)]
        rows += [
            {
                "seen_from": partition,
                "kind": kind,
                "number": number,
                "x_cycles": x.round(_DECIMALS),
                "depth_cycles": depth.round(_DECIMALS),
                "base_cycles": round(plan.base, _DECIMALS),
            }
            for kind, number, x, depth in places
        ]
    return rows


def latency_rows(die: SliceMap) -> Rows:
    """A row for each operation and SM, and a column for each slice."""
    names = [f"slice_{index}" for index in range(die.slices.count)]
    return [
        {"op": op, "sm": sm} | dict(zip(names, cycles, strict=True))
        for op in die.lines.cycles
        for sm, cycles in zip(die.lines.sms, die.mean(op).round(_DECIMALS).tolist(), strict=True)
    ]
