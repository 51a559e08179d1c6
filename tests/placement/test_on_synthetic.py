"""The library, the `map` command and makespan, on the synthetic GPU."""

import gc
import json
import weakref

import numpy as np
import pytest

from l2atlas.errors import InputError, MeasurementError
from l2atlas.experiments import load_part
from l2atlas.experiments.findings import MEASURED_HERE, Result
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.placement import map_buffer
from l2atlas.placement.race import Race, Timings
from tests.cli.in_process import l2atlas
from tests.fake_gpu.modules import cupy
from tests.fake_gpu.probes import findings_of, observed


@pytest.fixture(autouse=True)
def machine(fake_gpu):
    return fake_gpu()


def worst_error(machine, mapped, array):
    lines = mapped.lines()
    truth = machine.memory.slice_of(array.data.ptr + lines)
    return max(
        np.abs(mapped.latency(op)[:, mapped.slices_of(lines)] - grid[:, truth]).max()
        for op, grid in machine.die.cycles.items()
    )


@pytest.mark.parametrize(("size", "skip"), [(300, 0), (5000, 77), (1 << 20, 5)])
def test_every_line_gets_its_planted_latency(machine, size, skip):
    array = cupy.zeros(size, np.uint8)[skip:]
    assert worst_error(machine, map_buffer(array), array) < 0.2


def test_partitions_and_slices_are_found(machine):
    mapped = map_buffer(cupy.zeros(1 << 18, np.uint8))
    assert len(mapped.partition_of_slice) == machine.settings.slices
    assert np.array_equal(mapped.partition_of_sm, machine.die.partition_of_sm)


def test_lines_that_collisions_set_apart_make_no_slice(machine):
    machine.settings.unlucky_lines = 0.5
    assert (
        len(map_buffer(cupy.zeros(1 << 17, np.uint8)).partition_of_slice) == machine.settings.slices
    )


@pytest.mark.parametrize("size", [1 << 16, 1 << 18])
def test_a_fast_map_that_disagrees_gives_way_to_serial_turns(machine, capsys, size):
    machine.settings.crowding = 8.0
    array = cupy.zeros(size, np.uint8)
    assert worst_error(machine, map_buffer(array), array) < 0.2
    assert "one SM at a time" in capsys.readouterr().err


def test_blocks_that_move_are_an_error(machine):
    machine.settings.migrate = 1.0
    with pytest.raises(MeasurementError, match="shared"):
        map_buffer(cupy.zeros(4096, np.uint8))


def test_a_map_keeps_its_buffer_and_notices_other_pages(machine):
    array = cupy.zeros(1 << 18, np.uint8)
    alive, mapped = weakref.ref(array), map_buffer(array)
    del array
    gc.collect()
    assert alive() is not None
    assert mapped.holds()
    machine.settings.page_shift = 1
    assert mapped.holds() is False


def test_the_producers_stream_is_awaited(machine):
    map_buffer(cupy.zeros((8, 64), np.uint8).T)
    assert machine.synchronized == [cupy.PRODUCER_STREAM]


@pytest.mark.parametrize(
    ("array", "memory_type", "message"),
    [
        (np.zeros(512), 2, "host memory"),
        ([1, 2], 2, "not a CUDA array"),
        (cupy.zeros(512, np.uint8), 1, "host memory"),
        (cupy.zeros(512, np.uint8), 3, "managed"),
        (cupy.zeros(512, np.uint8)[::2], 2, "not contiguous"),
        (cupy.zeros(512, np.uint8)[::-1], 2, "not contiguous"),
        (cupy.zeros(0, np.uint8), 2, "empty"),
    ],
)
def test_unsuitable_memory_is_refused(machine, array, memory_type, message):
    machine.settings.memory_type = memory_type
    with pytest.raises(InputError, match=message):
        map_buffer(array)


def printed_json(*arguments):
    return json.loads(l2atlas(*arguments, "--json").stdout)


@pytest.mark.parametrize(("crowding", "method"), [(0.0, "fast"), (8.0, "serial")])
def test_the_command_saves_what_analyze_reads(machine, tmp_path, crowding, method):
    machine.settings.crowding = crowding
    file = tmp_path / "map.parquet"
    measured = printed_json("map", "--out", file)
    assert (measured["slices"], measured["method"]) == (machine.settings.slices, method)
    assert measured["load_mean"] == pytest.approx(machine.die.cycles["load"].mean(), abs=0.1)
    assert printed_json("analyze", file).items() <= measured.items()
    with pytest.raises(InputError, match="never overwritten"):
        l2atlas("map", "--out", file)


def test_sweeps_during_a_clock_dip_are_repeated(machine):
    machine.settings.dips = [0.7, 0, 0.7]  # Two of the three windows behind one rep.
    assert printed_json("map")["noise_per_sm"] < 0.01


def test_a_window_that_escaped_the_collisions_is_the_one_kept(machine):
    machine.settings.collisions = [1.5] * 4  # Two of the three windows behind each rep.
    measured = printed_json("map")
    assert (measured["method"], measured["attempts"]) == ("fast", 1)


def test_a_slice_that_serial_turns_do_not_confirm_is_not_reported(machine):
    machine.settings.phantom = 2.0
    measured = printed_json("map")
    assert (measured["slices"], measured["method"]) == (machine.settings.slices, "serial")


def measure_makespan(folder, examples=()):
    knobs = {"buffer_bytes": "8 MiB", "steps": 4, "tasks_per_sm": 64, "planned_tasks": [100]}
    knobs |= {"l2_multiples": [0.5], "examples": list(examples)}
    return observed("makespan", folder, preset="quick", makespan=knobs)


def test_makespan_recovers_the_planted_gain(machine, tmp_path):
    findings = findings_of(measure_makespan(tmp_path))
    assert findings.value("fast_map_rms") < 0.1
    assert findings.value("fast_map_slices") == machine.settings.slices
    assert findings.value("makespan_cut_atomic_against_queue") > 0.2
    assert findings.value("makespan_cut_shuffled") < findings.value("makespan_cut_load") / 2
    for row in findings.tables["policies"]:
        ragged_end = 0.04 if row["policy"] == "queue" else 0.002  # An ideal queue has none.
        assert row["cut"] == pytest.approx(row["predicted_cut"], abs=ragged_end)

    result = Result(
        "makespan", "die", "test", MEASURED_HERE, findings, {"model": "", "l2_bytes": 1}
    )
    plots = load_part("makespan", "figures").draw(FigureJob([result], None))
    assert [plot.name for plot in plots] == ["policies", "sweeps"]


def test_an_example_counts_only_against_a_baseline_with_cache_hints(machine, tmp_path, monkeypatch):
    def run_example(job, name):
        hints = ", 7/8 kept" if name == "list_lookups" else ""
        before = Timings(f"nodes scattered, 528 blocks of 128{hints}", 512, np.full(2, 4e-6))
        return Race(before, Timings("by slice", 512, np.full(2, 3e-6)), 1 << 20, 0.1)

    monkeypatch.setattr(load_part("makespan", "probe"), "_run_example", run_example)
    findings = findings_of(measure_makespan(tmp_path, ["list_lookups", "list_lookups_small"]))
    assert findings.value("list_lookups_cut") == pytest.approx(0.25)
    assert findings.value("list_lookups_small_cut") is None
    assert [row["example"] for row in findings.tables["examples"]] == ["list_lookups"]


def test_a_policy_that_loses_a_task_fails_the_probe(machine, tmp_path):
    machine.settings.lost_tasks = 1
    with pytest.raises(MeasurementError, match="1 answers wrong"):
        measure_makespan(tmp_path)
