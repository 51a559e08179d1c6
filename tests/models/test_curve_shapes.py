"""Shapes that published curves have. Each is planted at random, and none may be misread."""

import numpy as np
import pytest

from l2atlas.models.curves.plateaus import find_plateaus
from l2atlas.sizes import MIB

SEEDS = range(30)


def sampled(rng, corners, sizes=None):
    """The plateaus of straight lines, on logarithmic axes, through (bytes, cycles) corners."""
    x, y = np.log(corners).T
    if sizes is None:
        sizes = np.exp(np.arange(x[0], x[-1], np.log(2) / rng.choice([4, 8, 16])))
    noise = rng.normal(0, rng.choice([0, 0.002, 0.006]), len(sizes))
    sizes = np.asarray(sizes).astype(np.int64)
    return find_plateaus(sizes, np.exp(np.interp(np.log(sizes), x, y) + noise))


def one_cache(rng):
    """Its size, its latency, and the latency beyond it."""
    hit = rng.uniform(150, 400)
    return rng.uniform(4, 100) * MIB, hit, hit * rng.uniform(1.9, 3)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_creep_before_the_jump_does_not_move_the_knee(seed):
    rng = np.random.default_rng(seed)
    size, hit, miss = one_cache(rng)
    width = rng.uniform(1.5, 4)
    crept = hit * width ** rng.uniform(0.02, 0.15)
    start = size / width
    corners = [(start / 8, hit), (start, hit), (size, crept), (1.2 * size, miss), (9 * size, miss)]
    cache, beyond = sampled(rng, corners)
    assert (cache.cycles, beyond.cycles) == pytest.approx((hit, miss), rel=0.02)
    assert cache.up_to_bytes <= 1.04 * size
    assert cache.next_bytes >= 0.9 * size


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("settles", [True, False])
def test_a_creep_after_the_last_cache_is_no_cache(seed, settles):
    rng = np.random.default_rng(seed)
    size, hit, miss = one_cache(rng)
    start, rise = size * rng.uniform(3, 10), rng.uniform(1.1, 1.28)
    end = start * rise ** (1 / rng.uniform(0.05, 0.18))
    corners = [(size / 8, hit), (size, hit), (1.4 * size, miss), (start, miss), (end, rise * miss)]
    found = sampled(rng, corners + [(6 * end, rise * miss)] * settles)
    assert [plateau.next_bytes is None for plateau in found] == [False, True]
    assert found[0].up_to_bytes == pytest.approx(size, rel=0.18)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_last_level_is_where_the_curve_settles(seed):
    rng = np.random.default_rng(seed)
    size, hit, miss = one_cache(rng)
    shoulder, end = miss / rng.uniform(1.04, 1.12), size * rng.uniform(2, 20)
    corners = [(size / 8, hit), (size, hit), (1.2 * size, shoulder), (end, shoulder)]
    corners += [(1.6 * end, miss), (99 * end, miss)]
    sizes = [*np.geomspace(size / 8, end, 120), *end * 1.6 ** np.arange(1, rng.integers(4, 9))]
    found = sampled(rng, corners, sizes)
    assert [plateau.cycles for plateau in found] == pytest.approx([hit, miss], rel=0.02)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_zoomed_range_shows_its_step(seed):
    rng = np.random.default_rng(seed)
    size, hit, miss = one_cache(rng)
    step = size * 10 ** rng.uniform(-3, -1.7)
    before, ramp, after = rng.integers([4, 1, 4], [40, 6, 40])
    sizes = size + step * np.arange(-before, ramp + after)
    corners = [(sizes[0], hit), (size, hit), (size + ramp * step, miss), (sizes[-1], miss)]
    cache, beyond = sampled(rng, corners, sizes)
    assert (cache.cycles, beyond.cycles) == pytest.approx((hit, miss), rel=0.02)
    assert cache.up_to_bytes == pytest.approx(size, abs=1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_zoom_into_a_ramp_has_no_plateau(seed):
    rng = np.random.default_rng(seed)
    size, hit, miss = one_cache(rng)
    end = size * rng.uniform(1.05, 2)
    assert not sampled(
        rng, [(size, hit), (end, miss)], np.linspace(size, end, rng.integers(8, 300))
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_zoom_shows_a_step_above_a_noisy_level(seed):
    rng = np.random.default_rng(seed)
    size, hit, _ = one_cache(rng)
    miss, step = hit * rng.uniform(1.25, 2), size * 10 ** rng.uniform(-3.6, -3)
    before, ramp, after = rng.integers([60, 5, 60], [150, 100, 150])
    sizes = (size + step * np.arange(-before, ramp + after)).astype(np.int64)
    cycles = np.interp(sizes, [size, size + ramp * step], [hit, miss])
    noise = np.where(cycles < miss, rng.uniform(0.01, 0.025), 0.003)
    cache, beyond = find_plateaus(sizes, cycles * rng.normal(1, noise))
    assert (cache.cycles, beyond.cycles) == pytest.approx((hit, miss), rel=0.01)
    assert cache.up_to_bytes == pytest.approx(size, abs=ramp * step / 3)


@pytest.mark.parametrize("seed", SEEDS)
def test_two_sizes_on_a_coarse_grid_make_a_level(seed):
    rng = np.random.default_rng(seed)
    far = rng.uniform(480, 580)
    cycles = np.array([*[270] * 10, 284, far, far * rng.uniform(1, 1.045), 781, *[812] * 8])
    sizes = (MIB * rng.uniform(1.3, 1.6) ** np.arange(len(cycles))).astype(np.int64)
    found = find_plateaus(sizes, cycles * rng.normal(1, 0.002, len(sizes)))
    assert [plateau.cycles for plateau in found] == pytest.approx([270, far, 812], rel=0.05)
    assert [plateau.up_to_bytes for plateau in found[:2]] == sizes[[10, 12]].tolist()


def test_the_last_stair_of_a_rising_zoom_is_no_plateau():
    cycles = np.repeat([66.0, 100, 133, 152, 171, 180], [40, 1, 12, 6, 6, 2])
    (cache,) = find_plateaus(48_000 + 256 * np.arange(len(cycles)), cycles)
    assert (cache.cycles, cache.up_to_bytes) == (66, 48_000 + 256 * 39)


def test_a_dense_grid_on_a_creep_does_not_raise_the_level():
    sizes = [*MIB * 2.0 ** np.arange(5), *np.linspace(20 * MIB, 50 * MIB, 120), 99 * MIB, 200 * MIB]
    corners = [(MIB, 200), (16 * MIB, 200), (40 * MIB, 218), (45 * MIB, 500), (200 * MIB, 500)]
    found = sampled(np.random.default_rng(0), corners, sizes)
    assert [plateau.cycles for plateau in found] == pytest.approx([200, 500], rel=0.015)
