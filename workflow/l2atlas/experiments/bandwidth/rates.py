"""The rate of each path, from the bytes and cycles of each SM, and the checks on it."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, select_rows
from l2atlas.errors import MeasurementError
from l2atlas.models.statistics import mean_interval

SATURATED = 0.9  # A rate that reaches this share of a limit is explained by it.
SLACK = 1.05  # Noise can take a rate this far past its limit.
_L1_BYTES_PER_CYCLE = 128  # L1's width since Volta. Every load passes through it.


class Rates:
    """The trials of one test, from their GB/s as [case, rep]. `sms` read in each case."""

    def __init__(self, cases: Ints, sms: Ints, gb_per_s: Floats, sm_ghz: float) -> None:
        self.cases, self.sms, self.sm_ghz = cases, sms, sm_ghz
        self.by_case: Floats = gb_per_s.mean(axis=1)
        self.lowest = float(gb_per_s.min())
        self.estimate = mean_interval(np.median(gb_per_s, axis=0))  # Its interval is over the reps.
        self.value = self.estimate.value


def _rates(rows: Columns, test: str) -> Rates:
    """A trial's rate is the bytes that all its SMs read, over the time that the slowest took."""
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


def rates_by_test(reads: Columns) -> dict[str, Rates]:
    fastest = np.max(reads["amount"] / reads["cycles"])
    if fastest > _L1_BYTES_PER_CYCLE:
        raise MeasurementError(
            f"an SM seems to have read {fastest:.0f} B a cycle, and L1 is {_L1_BYTES_PER_CYCLE} B "
            "wide. The kernel cannot have made all of its loads."
        )
    tests = np.unique(reads["test"]).tolist()
    return {test: _rates(select_rows(reads, reads["test"] == test), test) for test in tests}


def faults(tests: dict[str, Rates], facts: dict[str, Any], l2_bytes: int) -> dict[str, str]:
    """Why a rate cannot be given, by the first word of its test. statements.j2 words it."""
    found = {
        "tpc": None if "tpc" in tests else "tpcs_unknown",
        "gpc": None if "gpc" in tests else "gpcs_unknown",
        "slice": _slice_fault(tests, len(facts["partition_of_slice"])),
        "link": _link_fault(tests, max(facts["partition_of_sm"]) + 1),
        "dram": _dram_fault(tests, facts, l2_bytes),
    }
    return {test: fault for test, fault in found.items() if fault}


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
    if min(one_way.lowest, both_ways.lowest, control.lowest) <= 0:
        return "link_too_noisy"
    return "link_not_saturated" if one_way.value >= SATURATED * control.value else None


def _dram_fault(tests: dict[str, Rates], facts: dict[str, Any], l2_bytes: int) -> str | None:
    if "dram" not in tests:
        return "dram_too_few_lines"
    least_miss_rate = 1 - l2_bytes / facts["stream_bytes"]
    too_fast = 0 < SLACK * bus_gb_per_s(facts) < least_miss_rate * tests["dram"].value
    return "dram_above_bus" if too_fast else None
