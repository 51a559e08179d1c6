"""The rate of each path, from the bytes and cycles of each SM, and the checks on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, select_rows
from l2atlas.errors import MeasurementError
from l2atlas.models.statistics import Estimate, mean_interval

SATURATED = 0.9  # A rate that reaches this share of a limit is explained by it.
SLACK = 1.05  # Noise can take a rate this far past its limit.
_L1_BYTES_PER_CYCLE = 128  # L1's width since Volta. Every load passes through it.


@dataclass(frozen=True)
class Rates:
    """The trials of one test."""

    cases: Ints
    sms: Ints  # How many read in each case.
    gb_per_s: Floats  # [case, rep]
    sm_ghz: float

    @property
    def by_case(self) -> Floats:
        return np.asarray(self.gb_per_s.mean(axis=1))

    @property
    def estimate(self) -> Estimate:
        """The median over the cases, with an interval over the reps."""
        return mean_interval(np.median(self.gb_per_s, axis=0))

    @property
    def value(self) -> float:
        return self.estimate.value


def rates_of(reads: Columns, test: str) -> Rates | None:
    """All that a trial's SMs read, over the time until the last of them was done."""
    rows = select_rows(reads, reads["test"] == test)
    if not len(rows["test"]):
        return None
    cases, case = np.unique(rows["case"], return_inverse=True)
    size, ns = np.zeros((2, len(cases), rows["rep"].max() + 1))
    np.add.at(size, (case, rows["rep"]), rows["amount"])
    np.maximum.at(ns, (case, rows["rep"]), 1e6 * rows["cycles"] / rows["sm_khz"])
    sms, ghz = np.bincount(case) // size.shape[1], float(np.median(rows["sm_khz"])) / 1e6
    if test.startswith("link"):  # Two lengths of a single pass: extra bytes over extra time.
        return Rates(cases[1:], sms[1:], np.diff(size, axis=0) / np.diff(ns, axis=0), ghz)
    return Rates(cases, sms, size / ns, ghz)


def bus_gb_per_s(facts: dict[str, Any]) -> float:
    """DRAM transfers twice a cycle. This is 0 if the driver reports no clock."""
    return float(2 * facts["memory_bus_bits"] / 8 * facts["memory_khz"] / 1e6)


def path_rates(
    reads: Columns, facts: dict[str, Any], l2_bytes: int
) -> tuple[dict[str, Rates], list[str]]:
    """The paths that passed their checks, and why others did not: keys of statements.j2."""
    fastest = np.max(reads["amount"] / reads["cycles"])
    if fastest > _L1_BYTES_PER_CYCLE:
        raise MeasurementError(
            f"an SM seems to have read {fastest:.0f} B a cycle, and L1 is {_L1_BYTES_PER_CYCLE} B "
            "wide. The kernel cannot have made all of its loads."
        )
    tests = {str(test): rates_of(reads, test) for test in np.unique(reads["test"])}
    found = {test: rates for test, rates in tests.items() if rates}
    link_fault = _link_fault(found, max(facts["partition_of_sm"]) + 1)
    # Each path's test, and its fault if it has one.
    paths = {
        "sm": ("sm", None),
        "tpc": ("tpc", None if "tpc" in found else "tpcs_unknown"),
        "gpc": ("gpc", None if "gpc" in found else "gpcs_unknown"),
        "slice": ("slice", _slice_fault(found, len(facts["partition_of_slice"]))),
        "l2": ("l2", None),
        "l2_near": ("l2_near", None),
        "l2_shared": ("l2_shared", None),
        "between_partitions": ("link_both_ways", link_fault),
        "between_partitions_one_way": ("link_one_way", link_fault),
        "dram": ("dram", _dram_fault(found, facts, l2_bytes)),
    }
    rates = {
        path: found[test] for path, (test, fault) in paths.items() if test in found and not fault
    }
    return rates, sorted({fault for _, fault in paths.values() if fault})


def _slice_fault(tests: dict[str, Rates], slices: int) -> str | None:
    if not {"slice", "slice_ramp", "l2"} <= tests.keys():
        return "slice_too_few_lines"
    ramp = tests["slice_ramp"].by_case
    if ramp[(len(ramp) - 1) // 2] < SATURATED * ramp[-1]:
        return "slice_not_saturated"
    if tests["l2"].value > SLACK * slices * tests["slice"].by_case.mean():
        return "slices_missed"
    return None


def _link_fault(tests: dict[str, Rates], partitions: int) -> str | None:
    if "link_control" not in tests:
        return "link_l2_too_small" if partitions == 2 else "link_needs_two_partitions"
    one_way, both_ways, control = (tests[f"link_{t}"] for t in ("one_way", "both_ways", "control"))
    if min(rates.gb_per_s.min() for rates in (one_way, both_ways, control)) <= 0:
        return "link_too_noisy"
    return "link_not_saturated" if one_way.value >= SATURATED * control.value else None


def _dram_fault(tests: dict[str, Rates], facts: dict[str, Any], l2_bytes: int) -> str | None:
    if "dram" not in tests:
        return "dram_too_few_lines"
    least_miss_rate = 1 - l2_bytes / facts["stream_bytes"]
    too_fast = 0 < SLACK * bus_gb_per_s(facts) < least_miss_rate * tests["dram"].value
    return "dram_above_bus" if too_fast else None
