import json
from dataclasses import replace

import pandas as pd
import pytest

from l2atlas.errors import InputError
from l2atlas.experiments.topology.exports import latency_rows
from l2atlas.models.slices.slice_map import reduce_to_slices
from tests.cli.in_process import l2atlas
from tests.planted import partitioned_die
from tests.stored_maps import map_table


def write_map(path, die, seed=0, lines=100, scale=1.0):
    table = map_table(die.measure(lines, reps=2, seed=seed)[0])
    table.assign(cycles=scale * table["cycles"]).to_csv(path, index=False)
    return str(path)


def run(*arguments):
    return l2atlas("compare", *arguments).stdout


def test_json_and_text_give_the_verdict(tmp_path):
    die = partitioned_die(12, 6)
    first = write_map(tmp_path / "a.csv", die)
    faster = write_map(tmp_path / "b.csv", die, seed=1, scale=1.1)
    found = json.loads(run(first, faster, "--json"))
    assert (found["floor_plan"], found["die"]) == ("same", "undecided")
    assert found["clock_scale"] == pytest.approx(1.1, abs=1e-3)
    assert found["residual_cycles"] < found["threshold_cycles"]
    other = write_map(tmp_path / "c.csv", partitioned_die(16, 8, seed=1))
    assert "Floor plan  different" in run(first, other)


def test_maps_with_no_sm_in_common_have_no_residual(tmp_path):
    die = partitioned_die(12, 6)
    apart = replace(die, sms=die.sms + 50)
    files = write_map(tmp_path / "a.csv", die), write_map(tmp_path / "b.csv", apart)
    assert json.loads(run(*files, "--json"))["residual_cycles"] is None
    assert "Residual" not in run(*files)


def test_an_error_names_the_file_at_fault(tmp_path):
    good = write_map(tmp_path / "good.csv", partitioned_die(12, 6))
    sparse = write_map(tmp_path / "sparse.csv", partitioned_die(12, 500), lines=8)
    with pytest.raises(InputError, match=r"sparse\.csv: the map"):
        run(good, sparse)


@pytest.mark.parametrize("reps", [1, 3])
def test_a_step_of_the_clock_gives_no_verdict(tmp_path, reps):
    die = partitioned_die(12, 6)
    table = map_table(die.measure(100, reps, seed=1)[0])
    table.loc[table["sm"] > 5, "cycles"] *= 1.04
    table.to_csv(tmp_path / "stepped.csv", index=False)
    with pytest.raises(InputError, match="a clock that moved"):
        run(write_map(tmp_path / "good.csv", die), str(tmp_path / "stepped.csv"))


def test_a_slow_sm_is_named(tmp_path):
    die = partitioned_die(12, 6)
    table = map_table(die.measure(100, seed=1)[0])
    table.loc[table["sm"] == 7, "cycles"] += 3
    table.to_csv(tmp_path / "slow.csv", index=False)
    said = run(write_map(tmp_path / "good.csv", die), str(tmp_path / "slow.csv"))
    assert "undecided" in said
    assert "SM 7 is 3 cycles slower" in said


def test_two_series_of_one_file(tmp_path):
    dies = {"a": partitioned_die(12, 6), "b": partitioned_die(12, 6, seed=1)}
    path = str(tmp_path / "both.csv")
    pd.concat(map_table(die.measure(100)[0]).assign(gpu=n) for n, die in dies.items()).to_csv(path)
    assert "Floor plan  same" in run(path, path, "--where", "gpu=b")
    assert "Floor plan  different" in run(path, path, "--where", "gpu=a", "--second-where", "gpu=b")


def test_the_exported_latencies_show_the_floor_plan_of_their_map(tmp_path):
    die = partitioned_die(12, 6)
    exported = tmp_path / "latencies.csv"
    pd.DataFrame(latency_rows(reduce_to_slices(die.measure(seed=1)[0]))).to_csv(exported)
    assert "Floor plan  same" in run(str(exported), write_map(tmp_path / "a.csv", die))
    other = write_map(tmp_path / "b.csv", partitioned_die(12, 6, seed=1))
    assert "Floor plan  different" in run(str(exported), other)
