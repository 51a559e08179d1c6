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


def simulate_as_played(rules: Rules, trace: Trace, places: Places) -> Ints:
    """The probe starts from a full cache, and stores a sector in two halves, which L2 sees as two
    accesses. That matters, because each access may write a line back."""
    if not np.any(trace.ops == STORE):  # Most traces have none, and copying them is slow.
        return simulate(rules, trace, places, full=True)
    steps = np.repeat(np.arange(len(trace.ops)), 1 + (trace.ops == STORE))
    played = Trace(*(of[steps] for of in trace)), Places(*(of[steps] for of in places))
    return simulate(rules, *played, full=True)[np.diff(steps, prepend=-1) > 0]


def choose_rules(
    traces: Columns, reference: Mapping[str, Ints], rules: Rules
) -> tuple[Rules, Rows]:
    """`rules` with the best policy and fill, and a row for each trace and candidate."""
    table: Rows = []

    def score(case: str, far_lines: bool, name: str, rules: Rules, plain: bool = False) -> float:
        rows = select_rows(traces, (traces["case"] == case) & (traces["setting"] == far_lines))
        ops, far = np.where(plain, LOAD, rows["op"]), rows["home"] > 0
        trace = Trace(rows["line"].astype(np.int64) * SECTOR_BYTES, ops, 0 * ops)
        # The set under test is number 0: the home of the near lines, and of the far ones' copies.
        places = Places.without_directory(far * 1, rows["home"], 0 * ops)
        predicted = simulate_as_played(rules, trace, places)
        right = predicted == levels_of(rows["value"], rows["op"], far, reference)
        agreement = float(right[rows["op"] != STORE].mean())
        table.append(
            {"trace": case, "far_lines": far_lines, "candidate": name, "agreement": agreement}
        )
        return agreement

    def best(case: str, candidates: dict[str, Rules]) -> Rules:
        return candidates[
            max(candidates, key=lambda name: score(case, False, name, candidates[name]))
        ]

    ways = rules.ways
    shapes = [(name, ways) for name in POLICIES if name != "tree_plru" or ways.bit_count() == 1]
    shapes += [("lru", ways - 1), ("lru", ways + 1)]
    rules = best("loads", {f"{p}, {n} ways": replace(rules, policy=p, ways=n) for p, n in shapes})
    fills = (SECTOR_BYTES, 2 * SECTOR_BYTES, LINE_BYTES)
    rules = best("sectors", {f"fills {size} B": replace(rules, fill_bytes=size) for size in fills})
    for far_lines in np.unique(traces["setting"]).astype(bool).tolist():
        for case in dict.fromkeys(traces["case"].tolist()):
            score(case, far_lines, "model", rules)
            if np.any(traces["op"][traces["case"] == case] != LOAD):
                score(case, far_lines, "all as plain loads", rules, plain=True)
    return rules, table
