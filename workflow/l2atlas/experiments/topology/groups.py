"""The TPC and GPC of each SM, and how far their sources agree."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints
from l2atlas.experiments.findings import Quantity
from l2atlas.models.geometry import sm_groups
from l2atlas.models.geometry.sm_groups import UNKNOWN, same_groups
from l2atlas.models.slices.slice_map import SliceMap
from l2atlas.models.statistics import rms_distances


def find_groups(die: SliceMap, facts: dict[str, Any]) -> tuple[Columns, list[Quantity]]:
    """The first columns of sms.csv, and the quantities."""
    sms, counters = die.lines.sms, np.array(facts["counters"])
    _, cycles, ns = counters[np.searchsorted(counters[:, 0], sms)].T
    by_counters = sm_groups.counter_groups(cycles, ns, facts["sm_mhz"])
    by_clusters = sm_groups.gpcs_from_clusters(sms, facts["clusters"])
    tpcs = sm_groups.find_tpcs(np.hstack([die.mean(op) for op in die.lines.cycles]))
    gpcs = sm_groups.complete_gpcs(by_clusters, by_counters)
    placed, known = by_clusters != UNKNOWN, gpcs != UNKNOWN
    columns = {
        "sm": sms,
        "tpc": tpcs,
        "gpc": np.where(known, gpcs, np.array(None)),
        "gpc_source": np.select([placed, known], ["clusters", "counters"], np.array(None)),
        "counter_group": by_counters,
    }
    as_numbered = same_groups(tpcs, sm_groups.tpcs_by_numbering(sms))
    quantities = [
        Quantity("tpc_pairs", "count", np.sum(np.bincount(tpcs) == 2)),
        Quantity("tpc_accuracy", "fraction", as_numbered.mean()),
        Quantity("gpcs", "count", gpcs.max() + 1 if placed.any() else None),
        Quantity("counter_groups", "count", by_counters.max() + 1),
    ]
    if placed.any():
        as_counters = same_groups(by_clusters[placed], by_counters[placed])
        quantities += [
            Quantity("sms_in_clusters", "count", placed.sum()),
            Quantity("gpc_counter_agreement", "fraction", as_counters.mean()),
            *_gpcs_by_timing(die.mean("load")[known], tpcs[known], gpcs[known]),
        ]
    return columns, quantities


def _gpcs_by_timing(loads: Floats, tpcs: Ints, gpcs: Ints) -> list[Quantity]:
    """How well timing alone would show the GPCs."""
    from scipy.cluster.hierarchy import fcluster, linkage

    # An SM's depth in its GPC adds a constant, so only the shape of its profile is compared.
    shapes, sizes = loads - loads.mean(axis=1, keepdims=True), np.bincount(gpcs)
    nearest = np.where(tpcs[:, None] == tpcs, np.inf, rms_distances(shapes, shapes)).argmin(axis=1)
    chance = np.sum(sizes * (sizes - 2)) / (len(gpcs) * (len(gpcs) - 2))
    by_timing = fcluster(linkage(shapes, "average"), len(sizes), "maxclust")
    together = np.array([np.triu(labels[:, None] == labels, 1) for labels in (gpcs, by_timing)])
    overlap = together.all(axis=0).sum() / together.any(axis=0).sum()
    return [
        Quantity("gpc_timing_agreement", "fraction", np.mean(gpcs[nearest] == gpcs)),
        Quantity("gpc_timing_chance", "fraction", chance),
        Quantity("gpc_timing_overlap", "fraction", overlap),
    ]
