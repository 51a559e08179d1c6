import numpy as np
import pytest

from l2atlas.cli.curve_summary import describe_curve
from l2atlas.errors import InputError
from l2atlas.models.curves.plateaus import find_plateaus, summarise_curve
from l2atlas.models.curves.points import first_rise
from l2atlas.sizes import KIB, MIB

LEVELS, KNEES = [33, 280, 520, 680], [220 * KIB, 24 * MIB, 50 * MIB]


def grid(per_octave=12):
    return np.geomspace(4 * KIB, 512 * MIB, 17 * per_octave + 1).astype(np.int64)


def staircase(sizes, levels=LEVELS, knees=KNEES, width=1.25):
    edges = np.log([edge for knee in knees for edge in (knee, width * knee)])
    return np.interp(np.log(sizes), edges, np.repeat(levels, 2)[1:-1])


def noisy(cycles, share, seed):
    return cycles * np.exp(np.random.default_rng(seed).normal(0, share, len(cycles)))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("noise", [0, 0.005, 0.02])
def test_planted_levels_and_knees_are_recovered(noise, seed):
    found = find_plateaus(grid(), noisy(staircase(grid()), noise, seed))
    assert [p.cycles for p in found] == pytest.approx(LEVELS, rel=0.03)
    assert [p.up_to_bytes for p in found[:-1]] == pytest.approx(KNEES, rel=0.1)
    assert (found[-1].up_to_bytes, found[-1].next_bytes) == (grid()[-1], None)


@pytest.mark.parametrize("per_octave", [1, 4, 16])
@pytest.mark.parametrize("noise", [0, 0.01, 0.03])
def test_a_flat_noisy_curve_has_no_knee(noise, per_octave):
    sizes = grid(per_octave)
    for seed in range(20):
        found = summarise_curve(sizes, noisy(np.full(len(sizes), 280.0), noise, seed))
        assert found["knees"] == []
        assert [p["cycles"] for p in found["plateaus"]] == pytest.approx([280], rel=0.1)


def test_ripple_and_a_shoulder_add_no_plateau():
    sizes = grid(18)
    cycles = staircase(sizes, [33, 280, 500, 620, 680], [*KNEES, 105 * MIB])
    cycles *= 1 + 0.04 * np.sin(14 * np.log(sizes)) * ((sizes > 30 * MIB) & (sizes < 50 * MIB))
    found = find_plateaus(sizes, cycles)
    assert [p.cycles for p in found] == pytest.approx([33, 280, 500, 680], rel=0.03)


def test_spikes_are_not_knees():
    cycles = staircase(grid())
    cycles[[0, 20, 100, 101, 190, -1]] *= 3
    assert [p.cycles for p in find_plateaus(grid(), cycles)] == pytest.approx(LEVELS, rel=0.01)


@pytest.mark.parametrize("slow", [slice(0, 4), slice(110, 120), slice(-12, -6)])
def test_a_cold_start_or_a_burst_is_no_level(slow):
    cycles = staircase(grid())
    cycles[slow] *= 1.6
    found = summarise_curve(grid(), cycles)
    assert [p["cycles"] for p in found["plateaus"]] == pytest.approx(LEVELS, rel=0.01)
    assert found["sizes_set_aside"] == len(grid()[slow])


def test_a_burst_that_ends_on_a_level_is_set_aside_or_refused():
    rng, sizes, read = np.random.default_rng(0), grid(), 0
    cycles = staircase(sizes)
    for stop in np.flatnonzero(cycles[3:] == cycles[:-3])[1:]:
        burst = noisy(cycles, 0.003, stop)
        slow = burst[max(stop - rng.integers(3, 24), 0) : stop]
        slow *= rng.uniform(1.3, 2.5) * rng.uniform(1, rng.choice([1, 1.4]), len(slow))
        try:
            found = summarise_curve(sizes, burst)["plateaus"]
        except InputError:
            continue
        assert [p["cycles"] for p in found] == pytest.approx(LEVELS, rel=0.02), stop
        assert [p["up_to_bytes"] for p in found[:-1]] == pytest.approx(KNEES, rel=0.1), stop
        read += 1
    assert read > 120


def test_a_burst_across_a_knee_is_refused():
    cycles = staircase(grid())
    cycles[(grid() > 16 * MIB) & (grid() < 38 * MIB)] *= 1.5
    with pytest.raises(InputError, match="falls from 780 to 520 cycles"):
        summarise_curve(grid(), cycles)


def test_a_curve_that_is_too_short_without_its_burst_is_refused_for_the_burst():
    sizes, cycles = MIB * np.arange(4, 9), np.array([500.0, 280, 280, 280, 280])
    with pytest.raises(InputError, match="falls from 500 to 280 cycles after 4 MiB"):
        summarise_curve(sizes, cycles)


def test_one_fast_size_ends_no_burst():
    cycles = staircase(grid())
    cycles[120] *= 0.7
    assert summarise_curve(grid(), cycles) == summarise_curve(grid(), staircase(grid()))


def test_a_wide_level_above_the_next_is_refused():
    with pytest.raises(InputError, match="falls from 500 to 280 cycles"):
        summarise_curve(grid(), staircase(grid(), [500, 280], [MIB]))


def test_a_steady_ramp_has_no_plateau():
    found = summarise_curve(grid(), grid() ** 0.3)
    assert found["plateaus"] == []
    assert "none" in dict(describe_curve(found))["Plateaus"]


def test_a_curve_that_ends_while_rising_still_has_its_knee():
    sizes = grid()[grid() < 29 * MIB]
    last = find_plateaus(sizes, staircase(sizes))[-1]
    assert last.up_to_bytes == pytest.approx(24 * MIB, rel=0.1)
    assert last.next_bytes is not None


def test_powers_of_two_are_enough_for_wide_plateaus():
    found = find_plateaus(grid(1), staircase(grid(1), [33, 280, 680], KNEES[:2]))
    assert [p.cycles for p in found] == pytest.approx([33, 280, 680])


@pytest.mark.parametrize("seed", range(5))
def test_a_curve_that_is_far_from_monotone_is_refused(seed):
    with pytest.raises(InputError, match="which no cache explains"):
        summarise_curve(grid(), noisy(staircase(grid()), 0.005, seed)[::-1])


def test_order_and_repeats_do_not_matter():
    sizes = np.random.default_rng(0).permutation(np.repeat(grid(), 3))
    assert find_plateaus(sizes, staircase(sizes)) == find_plateaus(grid(), staircase(grid()))


@pytest.mark.parametrize(
    ("sizes", "cycles", "message"),
    [
        ([], [], "at least 5 sizes"),
        ([1, 1, 1, 2, 2, 2], [5] * 6, "at least 5 sizes"),
        ([0, 1, 2, 3, 4], [5] * 5, "positive"),
        ([1, 2, 3, 4, 5], [5, 5, np.nan, 5, 5], "positive"),
        ([1, 2, 3, 4, 5], [5] * 4, "one latency for each size"),
    ],
)
def test_an_unusable_curve_is_refused(sizes, cycles, message):
    with pytest.raises(InputError, match=message):
        summarise_curve(np.array(sizes), np.array(cycles))


def test_first_rise_resolves_a_shift_finer_than_the_grid():
    rises = [
        first_rise(grid(), staircase(grid(), [280, 520], [knee * MIB]), 0.3) for knee in (24, 24.48)
    ]
    assert rises[1] / rises[0] == pytest.approx(1.02, abs=0.003)
    assert np.isnan(first_rise(grid(), np.full(len(grid()), 280.0), 0.1))


def test_the_summary_in_words_tells_a_knee_from_the_end_of_the_curve():
    lines = dict(describe_curve(summarise_curve(grid(), staircase(grid()))))
    assert lines["Plateau 2"].startswith("280.0 cycles up to 2")
    assert "knee before" in lines["Plateau 2"]
    assert "end of the curve" in lines["Plateau 4"]
