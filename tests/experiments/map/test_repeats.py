from dataclasses import replace

import numpy as np
import pytest

from l2atlas.experiments.map.spec import Analysis
from l2atlas.pipeline.jobs.analyse import analyse_die
from tests.planted import partitioned_die
from tests.stored_maps import save_map


def agreement(directory, first, second):
    raw = [
        save_map(directory, die, 1, lines=512, seed=repeat, repeat=repeat)
        for repeat, die in enumerate((first, second))
    ]
    findings = analyse_die("map", Analysis(rank_terms=1), 0, raw).findings
    (row,) = findings.tables["repeats"]
    assert findings.value("other_pages_rms") == row["rms_cycles"]
    return row


def at_clock(die, ratio):
    """The part of a load that passes inside the SM takes the same cycles at any clock."""
    return replace(die, cycles={op: 75 + ratio * (grid - 75) for op, grid in die.cycles.items()})


@pytest.mark.parametrize("ratio", [1, 1980 / 1995, 0.8])
def test_a_step_of_the_clock_is_not_put_down_to_the_pages(tmp_path, ratio):
    die = partitioned_die()
    slower = at_clock(die, ratio)
    row = agreement(tmp_path, die, slower)
    assert row["slices_in_both"] == die.slices
    assert row["rms_cycles"] < 0.02
    shift = np.mean([slower.cycles[op] - die.cycles[op] for op in die.cycles])
    assert row["shift_cycles"] == pytest.approx(shift, abs=0.01)


@pytest.mark.parametrize("moved", [np.s_[:, 3], np.s_[5, :]], ids=["slice", "sm"])
def test_a_real_change_is_still_seen_across_a_step_of_the_clock(tmp_path, moved):
    die = partitioned_die()
    changed, change = at_clock(die, 1980 / 1995), np.zeros_like(die.cycles["load"])
    change[moved] = 1
    changed.cycles["load"] += change
    row = agreement(tmp_path, die, changed)
    # Atomics are half of the cells, and did not move.
    assert row["rms_cycles"] == pytest.approx(np.sqrt(np.mean(change**2) / 2), rel=0.1)


def test_a_repeat_with_no_structure_does_not_pass_for_a_change_of_clock(tmp_path):
    die = partitioned_die()
    flat = replace(die, cycles={op: np.full_like(grid, 280) for op, grid in die.cycles.items()})
    assert agreement(tmp_path, die, flat)["rms_cycles"] > 10
