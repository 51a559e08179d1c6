from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from l2atlas.errors import InputError
from l2atlas.experiments.die_identity.spec import CompareThresholds
from l2atlas.latency_map import LatencyMap
from l2atlas.models.identity.comparison import Thresholds, compare
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.identity.moving_clock import clock_explains
from l2atlas.models.slices.slice_map import reduce_to_slices
from tests.planted import additive_die, partitioned_die
from tests.planted_identity import hopper_slices

THRESHOLDS = Thresholds(**CompareThresholds().model_dump())
DIES = {
    "two partitions": partitioned_die(slices=20),
    "gaps in smid": partitioned_die(sm_ids=np.r_[0:8, 12:20, 40:48], slices=20),
    "one partition": additive_die(np.linspace(-20, 20, 16), sms=30),
}


def fingerprint(die, seed, **options):
    return Fingerprint.of(reduce_to_slices(die.measure(400, seed=seed, **options)[0]))


def changed(die, change):
    return replace(die, cycles={op: change(grid.copy()) for op, grid in die.cycles.items()})


def without_slices(found, *slices):
    return changed(found, lambda grid: np.delete(grid, slices, axis=1))


@pytest.mark.parametrize("die", DIES.values(), ids=DIES)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1.0016, -0.2), (0.7, 35), (1.4, -60)])
def test_a_pure_change_of_clock_keeps_the_floor_plan(die, scale, offset):
    later = changed(die, lambda grid: scale * grid + offset)
    found = compare(fingerprint(die, 1), fingerprint(later, 2), THRESHOLDS)
    assert (found.floor_plan, found.die) == ("same", "undecided")
    assert found.clock_scale == pytest.approx(scale, abs=5e-4)
    assert found.clock_offset_cycles == pytest.approx(offset, abs=0.2)
    assert found.residual_cycles < 0.03


def test_each_sm_may_keep_a_part_that_the_clock_does_not_scale():
    die = DIES["two partitions"]
    fixed = np.random.default_rng(0).normal(0, 2, (len(die.sms), 1))
    later = changed(die, lambda grid: 0.8 * (grid - fixed) + fixed)
    assert compare(fingerprint(die, 1), fingerprint(later, 2), THRESHOLDS).floor_plan == "same"


@pytest.mark.parametrize("seed", range(1, 6))
def test_other_dies_differ(seed):
    found = compare(
        fingerprint(partitioned_die(), 0), fingerprint(partitioned_die(seed=seed), 0), THRESHOLDS
    )
    assert (found.floor_plan, found.die) == ("different", "different")
    assert found.residual_cycles > found.threshold_cycles
    assert 0.8 < found.clock_scale < 1.25


def test_a_tpc_in_another_place_is_another_die():
    die, other = DIES["two partitions"], partitioned_die(slices=20, seed=1)
    moved = {op: np.vstack([other.cycles[op][:2], grid[2:]]) for op, grid in die.cycles.items()}
    pair = fingerprint(die, 1), fingerprint(replace(die, cycles=moved), 2)
    found = compare(*pair, THRESHOLDS)
    assert found.die == "different"
    assert not clock_explains(*pair, found.threshold_cycles)


def test_additive_dies_differ_although_their_slices_have_one_shape():
    first = fingerprint(DIES["one partition"], 1)
    pair = first, changed(first, lambda grid: grid + np.random.default_rng(0).normal(0, 5, (30, 1)))
    found = compare(*pair, THRESHOLDS)
    assert found.die == "different"
    assert not clock_explains(*pair, found.threshold_cycles)


def test_a_slower_slice_and_a_slower_tpc_are_named():
    first, second = (fingerprint(DIES["two partitions"], seed) for seed in (1, 2))
    slower = changed(second, lambda g: g + 60 * (np.arange(20) == 7) + 5 * (first.sms < 2)[:, None])
    found = compare(first, slower, THRESHOLDS)
    assert found.die == "undecided"
    assert "slice 7 is 60 cycles slower in the second map" in found.reason
    assert "SMs 0 and 1 are up to 5 cycles slower" in found.reason
    assert "60 cycles faster" in compare(slower, first, THRESHOLDS).reason


def test_one_die_does_not_become_both_slower_and_faster():
    first = fingerprint(DIES["two partitions"], 1)
    moved = changed(first, lambda grid: grid + np.r_[5, 5, -5, -5, np.zeros(20)][:, None])
    assert compare(first, moved, THRESHOLDS).die == "different"


def test_a_missing_slice_is_named_and_an_exchanged_one_is_another_die():
    first, second = (fingerprint(DIES["two partitions"], seed) for seed in (1, 2))
    found = compare(first, without_slices(second, 3), THRESHOLDS)
    assert (found.floor_plan, found.die) == ("different", "undecided")
    assert "slice 3 missing from the second map" in found.reason
    # 400 lines over 20 slices miss none by chance, but 60 could.
    pair = without_slices(first, 3), without_slices(second, 15)
    assert compare(*pair, THRESHOLDS).die == "different"
    assert compare(*(replace(one, lines=60) for one in pair), THRESHOLDS).floor_plan == "same"


@pytest.mark.parametrize("seed", range(20))
def test_a_clock_that_moves_between_turns_never_makes_another_die(seed):
    rng = np.random.default_rng(seed)
    first, second = (fingerprint(DIES["two partitions"], launch) for launch in (1, 2))
    clocks = np.where(np.arange(24) < rng.integers(1, 24), 1, rng.uniform(0.8, 1.2))[:, None]
    fixed_cycles = rng.uniform(0, 100)
    stepped = changed(second, lambda grid: fixed_cycles + clocks * (grid - fixed_cycles))
    found = compare(first, stepped, THRESHOLDS)
    assert found.die == "undecided" or clock_explains(first, stepped, found.threshold_cycles)


@pytest.mark.parametrize("operations", [("load", "atomic"), ("load",)])
def test_a_few_loads_that_move_do_not_change_the_floor_plan(operations):
    die = DIES["two partitions"]
    loads = die.cycles["load"].copy()
    loads[die.partition_of_sm == 0, :4] += np.random.default_rng(0).normal(0, 1, (12, 4))
    pages = [
        replace(die, cycles={op: cycles[op] for op in operations})
        for cycles in (die.cycles, die.cycles | {"load": loads})
    ]
    assert (
        compare(fingerprint(pages[0], 1), fingerprint(pages[1], 2), THRESHOLDS).die == "undecided"
    )


def test_equal_atomics_do_not_excuse_other_loads():
    die = DIES["two partitions"]
    loads = partitioned_die(slices=20, seed=1).cycles["load"]
    other = replace(die, cycles=die.cycles | {"load": loads})
    assert compare(fingerprint(die, 1), fingerprint(other, 2), THRESHOLDS).die == "different"


def test_different_sm_counts_differ_even_if_the_shared_sms_agree():
    whole = fingerprint(DIES["two partitions"], 1)
    part = replace(changed(whole, lambda grid: grid[:20]), sms=whole.sms[:20])
    found = compare(whole, part, THRESHOLDS)
    assert (found.floor_plan, found.sms) == ("different", (24, 20))
    assert found.residual_cycles < 0.01
    apart = compare(whole, replace(whole, sms=whole.sms + 100), THRESHOLDS)
    assert apart.floor_plan == "different"
    assert np.isnan(apart.residual_cycles)


def test_the_threshold_follows_the_noise_of_the_repeats():
    die = DIES["two partitions"]
    quiet, noisy = (
        compare(fingerprint(die, 1, noise=noise), fingerprint(die, 2, noise=noise), THRESHOLDS)
        for noise in (0.07, 0.28)
    )
    assert noisy.floor_plan == "same"
    assert noisy.threshold_cycles == pytest.approx(4 * quiet.threshold_cycles, rel=0.1)


def test_a_map_without_structure_has_no_fingerprint():
    noise = np.random.default_rng(0).normal(280, 1, (3, 12, 100))
    with pytest.raises(InputError, match=r"unresolved|single slice"):
        Fingerprint.of(reduce_to_slices(LatencyMap(np.arange(12), np.arange(100), {"load": noise})))


def test_real_cards_share_a_floor_plan_in_just_three_of_fifteen_pairs():
    cards = {
        name: Fingerprint(np.arange(66), {"load": load, "atomic": atomic}, 512, 0.1, True)
        for name, (load, atomic) in hopper_slices().items()
    }
    verdicts = {
        frozenset(pair): compare(*(cards[name] for name in pair), THRESHOLDS).die
        for pair in combinations(cards, 2)
    }
    assert len(verdicts) == 15
    assert {pair: die for pair, die in verdicts.items() if die != "different"} == {
        frozenset(("h100-a", "h100-a-other-pages")): "undecided",
        frozenset(("h200-a", "h200-a-other-pages")): "undecided",
        frozenset(("h100-b", "h100-c")): "undecided",
    }
