from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from l2atlas.arrays import flatten_grid
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.findings import Result
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.topology import analysis
from l2atlas.experiments.topology.spec import Analysis
from l2atlas.latency_map import LatencyMap
from l2atlas.models.hashes.address_hash import parity
from l2atlas.report.statements import with_statements
from tests.experiment_runs import figure_names, reloaded
from tests.planted_identity import observed, wired_die
from tests.stored_maps import map_columns

MASK = 0x5A800
SM_IDS = np.r_[0:24, 30:54, 64:80]


def analyse(die, side_of=lambda offsets: parity(offsets, MASK), clusters=True, noise=0.07, page=0):
    """Measure a die whose slices are dealt by `side_of`. Odd pages swap the sides."""
    rng, sides = np.random.default_rng(0), die.partition_of_sm.max() + 1

    def slices(offsets, page):
        within = rng.integers(die.slices // sides, size=len(offsets))
        return sides * within + (side_of(offsets) + page) % sides

    offsets = np.sort(128 * rng.choice(1 << 14, 256, replace=False))
    of_line = slices(offsets, 0)
    cycles = {
        op: grid[:, of_line] + rng.normal(0, noise, (2, len(die.sms), len(offsets)))
        for op, grid in die.cycles.items()
    }
    pages = flatten_grid(
        page=np.arange(2)[:, None, None],
        sm=die.sms[:3, None],
        offset=offsets,
        window_cycles=np.array([die.cycles["atomic"][:3, slices(offsets, p)] for p in (0, 1)]),
    )
    gpc = np.arange(len(die.sms)) // 2 % 4
    facts = {
        "sm_mhz": 1500,
        "counters": np.column_stack([die.sms, 10**6 * gpc, 0 * gpc]).tolist(),
        # The last TPC joins no cluster.
        "clusters": [die.sms[:-2][gpc[:-2] == g].tolist() for g in range(4)] if clusters else [],
    }
    observations = {
        "topology": [observed(pages, facts)],
        "map": [observed(map_columns(LatencyMap(die.sms, (page << 21) + offsets, cycles)))],
    }
    found = analysis.analyse(AnalysisJob("topology", observations, Analysis(), 0))
    return with_statements(found, "topology")


def drawn(findings, folder):
    result = Result("topology", "die", "run", "", findings, {"model": "S1"})
    return figure_names(reloaded(result, folder))


def test_two_partitions_with_gaps_in_smid(tmp_path):
    die = wired_die(SM_IDS, partitions=2, slices=32, seed=1)
    found = analyse(die)
    assert found.value("partition_mask") == MASK
    assert found.value("hash_accuracy") == found.value("hash_accuracy_other_pages") == 1
    assert found.value("r2_distance") > 0.99 > found.value("r2_distance_1d")
    assert found.value("mirror_r") > 0.999 > found.value("mirror_r_shuffled")
    assert abs(found.value("halves_r")) < 0.6
    assert found.value("gpcs") == 4
    table = found.exports["sms"]
    assert [row["sm"] for row in table] == SM_IDS.tolist()
    assert [row["partition"] for row in table] == die.partition_of_sm.tolist()
    assert found.value("tpc_accuracy") == 1
    assert [(row["gpc"], row["gpc_source"]) for row in table[-3:-1]] == [
        (2, "clusters"),
        (3, "counters"),
    ]
    assert len(found.exports["slices"]) == 32
    assert len(found.exports["latencies"]) == 2 * len(SM_IDS)
    assert drawn(found, tmp_path) == ["floor_plan", "symmetry"]


def test_the_exported_floor_plan_rebuilds_the_distance_model():
    die = wired_die(SM_IDS, partitions=2, slices=32, seed=1)
    found = analyse(die)
    plan = pd.DataFrame(found.exports["floor_plan"])
    sms, slices = (plan[plan.kind == kind] for kind in ("sm", "slice"))
    cells = sms.merge(slices, on=["seen_from", "base_cycles"], suffixes=("", "_slice"))
    across = (cells.x_cycles - cells.x_cycles_slice).abs()
    cells["cycles"] = cells.base_cycles + across + cells.depth_cycles + cells.depth_cycles_slice
    rebuilt = cells.pivot(index="number", columns="number_slice", values="cycles")
    loads = pd.DataFrame(found.exports["latencies"]).query("op == 'load'").filter(like="slice_")
    assert rebuilt.index.tolist() == SM_IDS.tolist()
    assert np.std(rebuilt.to_numpy() - loads.to_numpy()) < 0.05 * loads.to_numpy().std()
    assert rebuilt.to_numpy().mean() == pytest.approx(loads.to_numpy().mean(), abs=0.1)


def test_wire_distance_beats_its_null_only_where_there_are_wires():
    die = wired_die(SM_IDS, partitions=2, slices=32, seed=1)
    found = analyse(die)
    assert found.value("r2_distance") > found.value("r2_distance_null") > 0.9

    rng = np.random.default_rng(0)
    product = np.outer(rng.normal(0, 8, len(SM_IDS) // 2).repeat(2), rng.normal(size=32))
    change = 280 + product - die.cycles["load"]
    found = analyse(replace(die, cycles={op: grid + change for op, grid in die.cycles.items()}))
    assert found.value("r2_cells_rank1") > found.value("r2_distance")


def test_one_partition_without_clusters(tmp_path):
    found = analyse(wired_die(SM_IDS, partitions=1, slices=24), clusters=False)
    assert found.value("tpc_accuracy") == 1
    assert found.value("r2_distance") > 0.99
    assert [found.value(name) for name in ("partition_mask", "mirror_r", "gpcs")] == [None] * 3
    assert {(row["gpc"], row["partition"]) for row in found.exports["sms"]} == {(None, 0)}
    assert drawn(found, tmp_path) == ["floor_plan", "symmetry"]


def test_the_hash_is_solved_on_a_map_of_a_later_page():
    assert analyse(wired_die(SM_IDS, 2), page=1).value("partition_mask") == MASK


def test_a_hash_that_is_no_parity_is_not_reported():
    found = analyse(wired_die(SM_IDS, 2), side_of=lambda offsets: offsets**2 % 1009 % 2)
    assert found.value("partition_mask") is None
    assert found.value("hash_accuracy") < 0.7
    assert "No parity of offset bits" in found.statements[1]


def test_a_map_of_noise_has_no_topology():
    with pytest.raises(NotSupportedError, match="too few SMs or slices"):
        analyse(wired_die(SM_IDS, 1), noise=300)
