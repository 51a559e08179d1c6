from dataclasses import replace

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.cli.map_summary import describe_map
from l2atlas.experiments.map.fit import fit_map
from l2atlas.experiments.map.noise import noise_per_sm
from l2atlas.latency_map import LatencyMap
from l2atlas.models.geometry.lowrank import fit_low_rank
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.plain import to_plain
from l2atlas.readers.files import read_map
from tests.planted import additive_die, partitioned_die

# Nsight Compute's lts__cycles_elapsed.sum / .avg on the shipped models.
SLICES_BY_COUNTER = {"h100": 80, "h200": 94}


def find_slices(latency):
    return reduce_to_slices(latency).slices


def test_planted_terms_are_recovered():
    die = additive_die(np.linspace(-25, 25, 16))
    fit = fit_map(die.measure()[0], components=2)
    truth = die.cycles["load"].mean(axis=1)
    model = fit_low_rank(fit.die.mean("load"), 2)
    assert model.mu + model.a == pytest.approx(truth, abs=0.02)
    additive, rank1, _ = fit.summary()["r2"]
    assert 0.98 < additive < 0.999
    assert rank1 > 0.99999


@pytest.mark.parametrize("reps", [1, 3])
def test_scores_are_held_out(reps):
    """Enough terms fit noise perfectly; they must gain nothing on other data."""
    latency, _ = partitioned_die(sms=8, slices=8).measure(lines=64, reps=reps, noise=0.5)
    assert fit_map(latency, components=8).summary()["r2"][-1] < 0.99995


def test_pure_noise_scores_no_better_than_zero():
    cycles = {"load": np.random.default_rng(0).normal(280, 1, (3, 20, 100))}
    found = fit_map(LatencyMap(np.arange(20), np.arange(100), cycles), components=3).summary()
    assert max(found["r2_per_address"]) < 0


def test_noise_and_atomics_are_as_planted():
    die = partitioned_die(sms=60)
    found = fit_map(die.measure(lines=400, noise=0.2)[0], components=1).summary()
    assert found["noise_per_sm"] == pytest.approx(0.2 / np.sqrt(400), rel=0.2)
    near = die.partition_of_sm[:, None] == die.partition_of_slice
    assert found["atomic_near"] == pytest.approx(die.cycles["atomic"][near].mean(), abs=0.01)
    assert found["atomic_far"] == pytest.approx(die.cycles["atomic"][~near].mean(), abs=0.01)


@pytest.mark.parametrize("path", sorted(paths.SHIPPED.glob("*/*/map.0.*")), ids=lambda p: p.name)
def test_real_maps_give_the_counters_slices_or_admit_doubt(path):
    count = SLICES_BY_COUNTER[path.parts[-3].partition("-")[0]]
    latency, rng = read_map(path), np.random.default_rng(0)
    first_launch = replace(latency, cycles={op: grid[:1] for op, grid in latency.cycles.items()})
    for whole, status in ((latency, "resolved"), (first_launch, "unconfirmed")):
        slices = find_slices(whole)
        assert (slices.count, slices.status) == (count, status)

    noisy = {op: rng.normal(grid[..., :256]) for op, grid in latency.cycles.items()}
    assert (
        find_slices(replace(latency.with_lines(np.arange(256)), cycles=noisy)).status
        == "unresolved"
    )
    loads_only = find_slices(replace(latency, cycles={"load": latency.cycles["load"]}))
    assert (loads_only.status, loads_only.count <= count) == ("lower_bound", True)
    sparse = find_slices(latency.with_lines(np.arange(0, 1024, 8)))
    assert (sparse.status, sparse.count) == ("lower_bound", len(set(slices.of_line[::8])))


def test_a_drift_common_to_all_sms_is_noise_but_not_relative_noise():
    latency, _ = partitioned_die().measure()
    latency.cycles["load"] += np.array([-0.02, 0, 0.02])[:, None, None]
    assert noise_per_sm(latency.cycles["load"]) == pytest.approx(0.02, rel=0.1)
    assert noise_per_sm(latency.cycles["load"], relative=True) < 0.005


def test_a_map_of_atomics_alone_has_a_summary():
    latency, _ = partitioned_die(sms=22).measure()
    atomics = replace(latency, cycles={"atomic": latency.cycles["atomic"]})
    said = dict(describe_map(to_plain(fit_map(atomics, components=2).summary())))
    assert list(said) == ["Map", "Slices", "Partitions", "Atomics"]
    assert said["Partitions"] == "12 + 10 SMs"
