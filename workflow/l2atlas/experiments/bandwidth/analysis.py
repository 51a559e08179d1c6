"""The rate of each path beside its limit, latency under load, and latency between SMs."""

import numpy as np

from l2atlas.arrays import Columns, select_rows
from l2atlas.experiments.bandwidth.limits import Limit, Paths, find_paths
from l2atlas.experiments.bandwidth.rates import rates_of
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
_STATED = {
    "sm": "One SM pulls",
    "gpc": "One GPC pulls",
    "slice": "One slice gives",
    "l2": "The whole L2 gives",
    "between_partitions_one_way": "In each direction, the link between the partitions carries",
}
_UNITS = ("sm", "tpc", "gpc", "slice")
_RAMPS = ("slice", "gpc", "l2")


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    observed = job.observations[0]
    columns, facts = observed.columns, observed.provenance.facts
    is_read = columns["op"] == "read"
    reads, chains = select_rows(columns, is_read), select_rows(columns, ~is_read)
    paths = find_paths(reads, facts, observed.provenance.device.l2_bytes)
    parts = [
        _path_findings(paths, reads, facts["memory_khz"] / 1e3),
        load_findings(reads, chains, facts, job.settings.holds_within),
        _sm_to_sm_findings(select_rows(chains, chains["test"] == "sm_to_sm")),
        _screening_findings(facts["disturbed_launches"], facts["launches"]),
    ]
    return Findings.joined(parts)


def _path_findings(paths: Paths, reads: Columns, memory_mhz: float) -> Findings:
    quantities, statements = [], []
    rows = {}
    for name, label in _PATHS.items():
        rates, limit = paths.rates.get(name), paths.limits.get(name)
        if not rates:
            quantities.append(Quantity(f"bandwidth_{name}", "GB/s", None))
            continue
        rate, per_cycle = rates.typical.value, rates.typical.value / rates.sm_ghz
        quantities += [
            Quantity(f"bandwidth_{name}", "GB/s", *rates.typical),
            Quantity(f"bandwidth_{name}_per_cycle", "bytes per cycle", per_cycle),
        ]
        rows[name] = {
            "path": label,
            "gb_per_s": rate,
            "bytes_per_sm_cycle": per_cycle,
            "limit": limit and limit.what,
            "limit_gb_per_s": limit and limit.gb_per_s,
            "share_of_limit": limit and rate / limit.gb_per_s,
        }
        if name in _STATED:
            beside = _beside_limit(name, rate, limit) if limit else ""
            statements.append(
                f"{_STATED[name]} {rate:,.0f} GB/s ({per_cycle:,.0f} B per SM cycle){beside}."
            )
    quantities += [
        Quantity("slice_port_bytes", "bytes", paths.port_bytes),
        Quantity("l2_clock_implied", "MHz", paths.l2_mhz),
    ]
    units = [
        {"unit": name, "index": case, "sms": sms, "gb_per_s": rate}
        for name in _UNITS
        if (own := paths.rates.get(name))
        for case, sms, rate in zip(own.cases, own.sms, own.by_case, strict=True)
    ]
    ramps = {
        name: {"sms": ramp.sms, "gb_per_s": ramp.by_case}
        for name in _RAMPS
        if (ramp := rates_of(reads, f"{name}_ramp"))
    }
    return Findings(
        quantities,
        [*statements, *paths.doubts],
        tables={"paths": list(rows.values())},
        exports={"units": units},
        model={
            "ramps": ramps,
            "paths": rows,
            "sm_mhz": 1e3 * paths.rates["sm"].sm_ghz,
            "memory_mhz": memory_mhz,
        },
    )


def _beside_limit(path: str, rate: float, limit: Limit) -> str:
    if path == "slice":  # Whose limit is derived from this rate, and so is always met.
        return f", as would {limit.what}"
    return f", {rate / limit.gb_per_s:.0%} of the rate of {limit.what}"


def _sm_to_sm_findings(rows: Columns) -> Findings:
    """The rows alternate between a short window and its long one."""
    if not np.any(rows["sm"] != rows["target"]):
        return Findings(
            [Quantity("sm_to_sm_latency", "cycles", None)],
            ["Latency between SMs is not measured: the GPU ran no cluster of eight blocks."],
        )
    short, long = (select_rows(rows, np.arange(first, len(rows["sm"]), 2)) for first in (0, 1))
    cycles = (long["cycles"].astype(float) - short["cycles"]) / (long["amount"] - short["amount"])
    key = long["sm"].astype(np.int64) << 16 | long["target"]
    order = np.argsort(key)
    pairs, starts = np.unique(key[order], return_index=True)
    medians = np.array([np.median(own) for own in np.split(cycles[order], starts[1:])])
    sms, targets = np.divmod(pairs, 1 << 16)
    others, own = medians[sms != targets], np.median(medians[sms == targets])
    return Findings(
        [
            Quantity("sm_to_sm_latency", "cycles", float(np.median(others))),
            Quantity("sm_to_sm_latency_min", "cycles", others.min()),
            Quantity("sm_to_sm_latency_max", "cycles", others.max()),
            Quantity("sm_to_self_latency", "cycles", float(own)),
        ],
        [
            f"A load from another SM's shared memory takes {others.min():.0f} to "
            f"{others.max():.0f} cycles over {len(others):,} ordered pairs, with a median of "
            f"{np.median(others):.0f}. The same load from the SM's own takes {own:.0f}."
        ],
        exports={
            "sm_to_sm": [
                {"sm": sm, "target": target, "cycles": latency}
                for sm, target, latency in zip(sms, targets, medians.round(2), strict=True)
            ]
        },
    )


def _screening_findings(disturbed: int, launches: int) -> Findings:
    said = f"{disturbed} of {launches} launches were interrupted, and were run again."
    return Findings(
        [Quantity("bandwidth_launches_repeated", "fraction", disturbed / launches)],
        [said] if disturbed else [],
    )
