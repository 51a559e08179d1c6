"""The rate of each path beside its limit, latency under load, and latency between SMs."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, select_rows
from l2atlas.experiments.bandwidth.limits import find_limits, slice_port
from l2atlas.experiments.bandwidth.rates import Rates, faults, rates_by_test
from l2atlas.experiments.bandwidth.spec import Analysis
from l2atlas.experiments.bandwidth.under_load import load_findings
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob

_PATHS = {
    "sm": "One SM",
    "tpc": "One TPC",
    "gpc": "One GPC",
    "slice": "One slice",
    "l2": "Whole L2",
    "l2_near": "Whole L2, near lines",
    "l2_shared": "Whole L2, shared lines",
    "between_partitions": "Link, both ways",
    "between_partitions_one_way": "Link, one way",
    "dram": "DRAM",
}
_LINKS = {"link_both_ways": "between_partitions", "link_one_way": "between_partitions_one_way"}


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    observed = job.observations[0]
    columns, facts = observed.columns, observed.provenance.facts
    is_read = columns["op"] == "read"
    tests, chains = rates_by_test(select_rows(columns, is_read)), select_rows(columns, ~is_read)
    repeated = facts["disturbed_launches"] / facts["launches"]
    return Findings.joined(
        [
            _path_findings(tests, facts, observed.provenance.device.l2_bytes),
            load_findings(tests, chains, facts, job.settings.holds_within),
            _sm_to_sm_findings(select_rows(chains, chains["test"] == "sm_to_sm")),
            Findings(quantities=[Quantity("bandwidth_launches_repeated", "fraction", repeated)]),
        ]
    )


def _path_findings(tests: dict[str, Rates], facts: dict[str, Any], l2_bytes: int) -> Findings:
    failed = faults(tests, facts, l2_bytes)
    # A fault is named by the first word of its tests: `link` stands for all of `link_*`.
    sound = {test: rates for test, rates in tests.items() if test.split("_")[0] not in failed}
    by_path = {_LINKS.get(test, test): rates for test, rates in sound.items()}
    limits, quantities, rows = find_limits(by_path, facts), [], {}
    for path, label in _PATHS.items():
        rates, limit = by_path.get(path), limits.get(path)
        if not rates:
            quantities.append(Quantity(f"bandwidth_{path}", "GB/s", None))
            continue
        per_cycle = rates.value / rates.sm_ghz
        quantities.append(Quantity(f"bandwidth_{path}", "GB/s", *rates.estimate))
        quantities.append(Quantity(f"bandwidth_{path}_per_cycle", "bytes per cycle", per_cycle))
        rows[path] = {
            "path": label,
            "gb_per_s": rates.value,
            "bytes_per_sm_cycle": per_cycle,
            "limit": limit and limit.what,
            "limit_gb_per_s": limit and limit.gb_per_s,
            "share_of_limit": limit and rates.value / limit.gb_per_s,
        }
    port_bytes, l2_mhz = slice_port(by_path["slice"]) if "slice" in by_path else (None, None)
    quantities.append(Quantity("slice_port_bytes", "bytes", port_bytes))
    quantities.append(Quantity("l2_clock_implied", "MHz", l2_mhz))
    units = [
        {"unit": unit, "index": case, "sms": sms, "gb_per_s": rate}
        for unit in ("sm", "tpc", "gpc", "slice")
        if (rates := by_path.get(unit))
        for case, sms, rate in zip(rates.cases, rates.sms, rates.by_case, strict=True)
    ]
    ramps = {
        path: {"sms": ramp.sms, "gb_per_s": ramp.by_case}
        for path in ("slice", "gpc", "l2")
        if (ramp := tests.get(f"{path}_ramp"))
    }
    return Findings(
        quantities=quantities,
        tables={"paths": list(rows.values())},
        exports={"units": units},
        model={
            "ramps": ramps,
            "paths": rows,
            "faults": sorted(failed.values()),
            "sm_mhz": 1e3 * by_path["sm"].sm_ghz,
            "memory_mhz": facts["memory_khz"] / 1e3,
        },
    )


def _sm_to_sm_findings(rows: Columns) -> Findings:
    """The rows alternate between a short window and its long one."""
    if not np.any(rows["sm"] != rows["target"]):
        return Findings(quantities=[Quantity("sm_to_sm_latency", "cycles", None)])
    short, long = (select_rows(rows, np.arange(first, len(rows["sm"]), 2)) for first in (0, 1))
    cycles = (long["cycles"].astype(float) - short["cycles"]) / (long["amount"] - short["amount"])
    key = long["sm"].astype(np.int64) << 16 | long["target"]
    order = np.argsort(key)
    pairs, starts = np.unique(key[order], return_index=True)
    medians = np.array([np.median(of_pair) for of_pair in np.split(cycles[order], starts[1:])])
    sms, targets = np.divmod(pairs, 1 << 16)
    remote, local = medians[sms != targets], medians[sms == targets]
    return Findings(
        quantities=[
            Quantity("sm_to_sm_latency", "cycles", float(np.median(remote))),
            Quantity("sm_to_sm_latency_min", "cycles", remote.min()),
            Quantity("sm_to_sm_latency_max", "cycles", remote.max()),
            Quantity("sm_to_self_latency", "cycles", float(np.median(local))),
        ],
        exports={
            "sm_to_sm": [
                {"sm": sm, "target": target, "cycles": latency}
                for sm, target, latency in zip(sms, targets, medians.round(2), strict=True)
            ]
        },
    )
