"""The probe and its analysis, on planted TLBs."""

import shutil
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from l2atlas.experiments.tlb import probe
from l2atlas.sizes import GIB, MIB
from tests.experiment_runs import analysed, figure_names, planted_gpu, run, said


class Memory:
    data = SimpleNamespace(ptr=0)

    def __init__(self, size, dtype):
        self.size = size

    def __getitem__(self, part):
        return self


@pytest.fixture
def found_on(monkeypatch, tmp_path):
    """found_on(levels), where each is (entries, bytes of an entry, cycles of a miss), with LRU."""

    def play(levels, trace):
        cycles = np.random.default_rng(len(trace)).integers(270, 276, len(trace))
        for entries, entry_bytes, cost in levels:
            held = OrderedDict()
            for step, entry in enumerate((trace.astype(int) * 1024 // entry_bytes).tolist()):
                if not held.pop(entry, False):
                    cycles[step] += cost
                held[entry] = True
                if len(held) > entries:
                    held.popitem(last=False)
        return cycles

    def found(levels):
        player = SimpleNamespace(steps_per_sm=1200, play=lambda sms, lists: play(levels, *lists))
        monkeypatch.setattr(probe, "TracePlayer", lambda *_: player)
        monkeypatch.setattr(probe, "_TIMED_LOADS", 128)
        for name in ("require_tracing", "settle_clock", "sm_ids"):
            monkeypatch.setattr(probe, name, lambda *_: None)
        gpu, runtime = planted_gpu(), SimpleNamespace(memGetInfo=lambda: [5 * GIB])
        gpu.cupy = SimpleNamespace(empty=Memory, cuda=SimpleNamespace(runtime=runtime))
        return run("tlb", gpu, tmp_path, memory_share=0.9)

    return found


def test_two_levels_are_recovered(found_on):
    result = found_on([(6, 8 * MIB, 12), (64, 32 * MIB, 80)])
    levels = result.findings.tables["levels"]
    assert [(row["entries"], row["entry_bytes"]) for row in levels] == [
        (6, 8 * MIB),
        (64, 32 * MIB),
    ]
    assert [row["miss_cycles"] for row in levels] == pytest.approx([12, 80], abs=1)
    assert result.findings.value("tlb_entries") == 6
    assert "level 2 reaches 2 GiB, in 64 entries of 32 MiB" in said(result)
    assert figure_names(result) == ["steps"]


def test_entries_as_large_as_the_largest_stride_give_only_a_reach(found_on):
    result = found_on([(4, 512 * MIB, 30)])
    assert result.findings.tables["levels"][0]["reach_bytes"] == 2 * GIB
    assert result.findings.value("tlb_entry_bytes") is None


def test_noise_gives_no_level(found_on):
    result = found_on([])
    assert result.findings.value("tlb_levels") == 0
    assert result.findings.value("tlb_miss_cycles") is None
    assert "There is no step up to" in said(result)


def test_two_levels_are_found_in_an_h100s_observation(tmp_path):
    """An independent probe found the same first level, and no other up to 63 GiB."""
    observation = shutil.copy(Path(__file__).with_name("h100.parquet"), tmp_path)
    levels = analysed("tlb", Path(observation)).findings.tables["levels"]
    assert [row["reach_bytes"] for row in levels] == [256 * MIB, 64 * GIB]
    assert levels[0]["entries"] == 16
    assert [row["may_cost_more"] for row in levels] == [False, True]
    assert [row["miss_cycles"] for row in levels] == pytest.approx([10, 90], abs=2)
