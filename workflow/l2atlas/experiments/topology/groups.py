"""The TPC and GPC of each SM, and how far their sources agree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.experiments.findings import Quantity
from l2atlas.models.geometry import sm_groups
from l2atlas.models.geometry.sm_groups import UNKNOWN
from l2atlas.models.slices.slice_map import SliceMap


@dataclass(frozen=True)
class Groups:
    """Each field has a label for each SM."""

    tpcs: Ints  # From timing.
    by_clusters: Ints
    by_counters: Ints
    gpcs: Ints  # By clusters, completed by the counters.


def find_groups(die: SliceMap, facts: dict[str, Any]) -> Groups:
    sms = die.lines.sms
    counters = np.array(facts["counters"])
    _, cycles, ns = counters[np.searchsorted(counters[:, 0], sms)].T
    by_counters = sm_groups.counter_groups(cycles, ns, facts["sm_mhz"])
    by_clusters = sm_groups.gpcs_from_clusters(sms, facts["clusters"])
    profiles = np.hstack([die.mean(op) for op in die.lines.cycles])
    gpcs = sm_groups.complete_gpcs(by_clusters, by_counters)
    return Groups(sm_groups.find_tpcs(profiles), by_clusters, by_counters, gpcs)


def tpc_quantities(die: SliceMap, groups: Groups) -> list[Quantity]:
    pairs = int(np.count_nonzero(np.bincount(groups.tpcs) == 2))
    right = sm_groups.same_groups(groups.tpcs, sm_groups.tpcs_by_numbering(die.lines.sms)).mean()
    return [Quantity("tpc_pairs", "count", pairs), Quantity("tpc_accuracy", "fraction", right)]


def gpc_quantities(die: SliceMap, groups: Groups) -> list[Quantity]:
    counters = Quantity("counter_groups", "count", groups.by_counters.max() + 1)
    placed, known = groups.by_clusters != UNKNOWN, groups.gpcs != UNKNOWN
    if not placed.any():
        return [Quantity("gpcs", "count", None), counters]
    gpcs, loads = groups.gpcs[known], die.mean("load")[known]
    # An SM's depth in its GPC adds a constant, so only the shape of its profile is compared.
    shapes = loads - loads.mean(axis=1, keepdims=True)
    by_timing = np.mean(gpcs[sm_groups.nearest_other_tpc(shapes, groups.tpcs[known])] == gpcs)
    sizes = np.bincount(gpcs)
    chance = float(np.sum(sizes * (sizes - 2)) / (len(gpcs) * (len(gpcs) - 2)))
    overlap = sm_groups.shared_pairs(gpcs, sm_groups.cut_into_groups(shapes, len(sizes)))
    by_counters = sm_groups.same_groups(groups.by_clusters[placed], groups.by_counters[placed])
    return [
        Quantity("gpcs", "count", len(sizes)),
        Quantity("sms_in_clusters", "count", placed.sum()),
        counters,
        Quantity("gpc_counter_agreement", "fraction", by_counters.mean()),
        Quantity("gpc_timing_agreement", "fraction", by_timing),
        Quantity("gpc_timing_chance", "fraction", chance),
        Quantity("gpc_timing_overlap", "fraction", overlap),
    ]
