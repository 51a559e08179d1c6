"""The rules within a set, chosen by their agreement with single timed accesses."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from l2atlas.arrays import Columns, Ints, select_rows
from l2atlas.experiments.findings import Rows
from l2atlas.models.cache.address_map import Places
from l2atlas.models.cache.levels import levels_of
from l2atlas.models.cache.simulator import POLICIES, Rules, simulate
from l2atlas.models.cache.workloads import LOAD, SECTOR_BYTES, STORE, Trace
from l2atlas.sizes import LINE_BYTES


def choose_rules(
    traces: Columns, reference: Mapping[str, Ints], ways: int, persisting_ways: int
) -> tuple[Rules, Rows]:
    """The best rules, and a row for each trace and candidate."""
    table: Rows = []

    def score(
        case: str, name: str, rules: Rules, *, far: bool = False, plain: bool = False
    ) -> float:
        rows = select_rows(traces, (traces["case"] == case) & (traces["setting"] == far))
        ops = np.where(plain, LOAD, rows["op"])
        trace = Trace(rows["line"].astype(np.int64) * SECTOR_BYTES, ops)
        # The set under test is number 0: the home of the near lines, and of the far ones' copies.
        places = Places(rows["home"] > 0, rows["home"], 0 * rows["home"])
        predicted = simulate(rules, trace, places, np.array([0]), full=True)
        right = predicted == levels_of(rows["value"], rows["home"] > 0, reference)
        agreement = float(right[rows["op"] != STORE].mean())
        table.append({"trace": case, "far_lines": far, "candidate": name, "agreement": agreement})
        return agreement

    def best(case: str, candidates: dict[str, Rules]) -> Rules:
        return candidates[max(candidates, key=lambda name: score(case, name, candidates[name]))]

    rules = Rules(ways, POLICIES[0], persisting_ways, LINE_BYTES)
    policies = [name for name in POLICIES if name != "tree_plru" or ways.bit_count() == 1]
    shapes = [(name, ways) for name in policies] + [("lru", ways - 1), ("lru", ways + 1)]
    rules = best("loads", {f"{p}, {n} ways": replace(rules, policy=p, ways=n) for p, n in shapes})
    fills = (SECTOR_BYTES, 2 * SECTOR_BYTES, LINE_BYTES)
    rules = best("sectors", {f"fills {size} B": replace(rules, fill_bytes=size) for size in fills})
    for far in np.unique(traces["setting"]).astype(bool).tolist():
        for case in dict.fromkeys(traces["case"].tolist()):
            score(case, "model", rules, far=far)
            if np.any(traces["op"][traces["case"] == case] != LOAD):
                score(case, "all as plain loads", rules, far=far, plain=True)
    return rules, table
