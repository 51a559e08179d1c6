from types import SimpleNamespace

import numpy as np
import pytest

from l2atlas.config import load_config
from l2atlas.errors import MeasurementError
from l2atlas.gpu import chase_rows
from l2atlas.gpu.chase import L2_ONLY, Chain, Chaser, Sampling, Timed
from l2atlas.gpu.chase_rows import ChaseTrial, run_trials
from l2atlas.gpu.clock import TURN_RECORD
from l2atlas.observations.chases import cycles_per_load

TIMING = load_config().timing

GPU = SimpleNamespace(shared=False)


@pytest.fixture(autouse=True)
def steady_clock(monkeypatch):
    monkeypatch.setattr(chase_rows, "read_clocks", lambda gpu: (np.array([1980.0]), 0.002))


def launch(mhz=1980, stall=0, sm_after=0, latency=280):
    cycles = np.full(16, 20 + 256 * latency) + stall * (np.arange(16) == 5)
    return Timed(cycles, np.zeros(16), 256, np.array((1000 * mhz, 10**6, 0, sm_after), TURN_RECORD))


def trial(*launches):
    """Its attempts give these launches, and then the last one again."""
    waiting = list(launches)
    return ChaseTrial(
        "s", Chain(0, 4096, 128, 0), 0, 20, lambda: waiting.pop(0) if waiting[1:] else waiting[0]
    )


@pytest.mark.parametrize(
    "disturbed", [launch(stall=10**6), launch(stall=999, sm_after=1), launch(1800, stall=999)]
)
def test_a_disturbed_chase_is_run_again(disturbed):
    rows = run_trials(
        GPU, [trial(disturbed, launch()), *(trial(launch()) for _ in range(8))], TIMING
    )
    assert rows["status"].tolist() == [0] * 9
    assert cycles_per_load(rows).tolist() == [280] * 9


@pytest.mark.parametrize("position", range(3))
def test_on_a_shared_gpu_a_chase_whose_cache_was_emptied_is_dropped(position):
    launches = [launch(latency=680), launch(latency=100, sm_after=1)]
    launches.insert(position, launch())
    rows = run_trials(SimpleNamespace(shared=True), [trial(*launches)], TIMING)
    assert cycles_per_load(rows).tolist() == [280]


def test_a_clock_that_dithers_fails_nothing():
    rows = run_trials(GPU, [trial(launch(1972 if i % 3 else 1980)) for i in range(27)], TIMING)
    assert not rows["status"].any()


def test_chases_that_stay_disturbed_are_an_error():
    with pytest.raises(MeasurementError, match="9 preempted"):
        run_trials(GPU, [trial(launch(stall=10**6)) for _ in range(9)], TIMING)


@pytest.mark.parametrize("nodes", [1, 2, 1000, 4096, 4097])
def test_on_a_gpu_a_chain_is_one_random_cycle_through_all_its_nodes(nodes, gpu):
    chaser, chain = Chaser(gpu, 2**20), Chain(0, 128 * nodes, 128, 0xC0FFEE42)
    chaser.link(chain)
    order = chaser.chase(L2_ONLY, chain, Sampling(0, nodes, 1)).offsets
    assert sorted(order) == list(range(0, chain.size, 128))
    targets = chaser.buffer.words.get()[order // 8]
    assert targets.tolist() == chaser.buffer.addresses(np.roll(order, -1)).tolist()
    assert len(np.unique(np.diff(order))) >= nodes // 4


def test_on_a_gpu_a_chase_runs_on_the_sm_that_was_asked_for(gpu):
    chaser, chain = Chaser(gpu, 4096), Chain(0, 4096, 128, 1)
    chaser.link(chain)
    ran_on = [
        chaser.chase(L2_ONLY, chain, Sampling(0, 1, 1), sm).record["sm_after"]
        for sm in chaser.sms.tolist()
    ]
    assert ran_on == chaser.sms.tolist()
