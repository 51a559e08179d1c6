"""The analysis on a cut of an H100's observation, against what Nsight Compute counted there."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from l2atlas.arrays import select_rows
from l2atlas.experiments.bandwidth.analysis import analyse
from l2atlas.experiments.bandwidth.spec import Analysis
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.observations import store
from l2atlas.report.statements import with_statements

OBSERVED = store.read(Path(__file__).with_name("h100.parquet"))
L2_MHZ = 1710
COUNTED = {
    "bandwidth_slice": 63.9 * L2_MHZ / 1e3,
    "bandwidth_l2": 8248,
    "bandwidth_l2_near": 8337,
    "l2_clock_implied": L2_MHZ,
}


def findings_of(columns=OBSERVED.columns, **facts):
    provenance = replace(OBSERVED.provenance, facts=OBSERVED.provenance.facts | facts)
    observed = store.Observation(replace(OBSERVED.header, provenance=provenance), columns)
    job = AnalysisJob("bandwidth", {"bandwidth": [observed]}, Analysis(), 0)
    return with_statements(analyse(job), "bandwidth")


def without(prefix):
    tests = OBSERVED.columns["test"].astype(str)
    return select_rows(OBSERVED.columns, ~np.char.startswith(tests, prefix))


def test_timing_agrees_with_the_counters():
    findings = findings_of()
    for name, counted in COUNTED.items():
        assert findings.value(name) == pytest.approx(counted, rel=0.01)
    assert findings.value("bandwidth_between_partitions") == pytest.approx(2186, rel=0.05)
    assert findings.model["paths"]["l2"]["limit"] == "80 slices"
    assert max(row["share_of_limit"] for row in findings.tables["paths"]) < 1.001


def test_a_map_that_fails_at_the_least_load_is_not_said_to_hold():
    assert "DRAM reads reach just 1.0% of their peak" in " ".join(findings_of().statements)


def longer_pass_faster():
    columns = OBSERVED.columns
    longer = (columns["test"] == "link_one_way") & (columns["case"] == 2)
    return columns | {"cycles": np.where(longer, columns["cycles"] // 4, columns["cycles"])}


@pytest.mark.parametrize(
    ("path", "changes", "reason"),
    [
        ("dram", {"memory_bus_bits": 1024}, "more than its bus"),
        ("dram", {"columns": without("dram")}, "cannot list enough lines"),
        ("between_partitions", {"columns": longer_pass_faster()}, "took less time"),
        (
            "between_partitions",
            {"columns": without("link"), "partition_of_sm": [0] * 132},
            "exactly two partitions",
        ),
    ],
)
def test_a_rate_that_cannot_be_trusted_is_left_out_with_the_reason(path, changes, reason):
    findings = findings_of(**changes)
    assert findings.value(f"bandwidth_{path}") is None
    assert reason in " ".join(findings.statements)
    assert findings.value("bandwidth_l2")
