from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from l2atlas.config import load_config
from l2atlas.errors import InputError
from l2atlas.latency_map import LatencyMap
from l2atlas.models.identity.comparison import Thresholds, compare
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.slices.slice_map import reduce_to_slices
from tests.planted import additive_die, partitioned_die
from tests.planted_identity import hopper_slices

THRESHOLDS = Thresholds(**load_config()["die_identity"]["analysis"]["thresholds"])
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
    own = np.random.default_rng(0).normal(0, 2, (len(die.sms), 1))
    later = changed(die, lambda grid: 0.8 * (grid - own) + own)
    assert compare(fingerprint(die, 1), fingerprint(later, 2), THRESHOLDS).floor_plan == "same"


@pytest.mark.parametrize("seed", range(1, 6))
def test_other_dies_differ(seed):
    found = compare(
        fingerprint(partitioned_die(), 0), fingerprint(partitioned_die(seed=seed), 0), THRESHOLDS
    )
    assert (found.floor_plan, found.die) == ("different", "different")
    assert found.residual_cycles > found.threshold_cycles
    assert 0.8 < found.clock_scale < 1.25


def test_one_tpc_in_another_place_is_another_floor_plan():
    die = DIES["two partitions"]
    moved = changed(die, lambda grid: grid + 5 * (np.arange(len(grid)) < 2)[:, None])
    assert compare(fingerprint(die, 1), fingerprint(moved, 2), THRESHOLDS).die == "different"


def test_one_missing_slice_is_forgiven_but_not_an_exchanged_one():
    first, second = (fingerprint(DIES["two partitions"], seed) for seed in (1, 2))
    for pair in ((first, without_slices(second, 3)), (without_slices(first, 3), second)):
        found = compare(*pair, THRESHOLDS)
        assert (found.floor_plan, sum(found.unmatched_slices)) == ("same", 1)
        assert found.residual_cycles < 0.03
    # 400 lines over 20 slices miss none by chance, but 60 could.
    pair = without_slices(first, 3), without_slices(second, 15)
    assert compare(*pair, THRESHOLDS).floor_plan == "different"
    assert compare(*(replace(one, lines=60) for one in pair), THRESHOLDS).floor_plan == "same"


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
    assert "loads differ" in compare(fingerprint(die, 1), fingerprint(other, 2), THRESHOLDS).reason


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
        for noise in (0.07, 0.7)
    )
    assert noisy.floor_plan == "same"
    assert noisy.threshold_cycles == pytest.approx(10 * quiet.threshold_cycles, rel=0.1)


def test_a_map_without_structure_has_no_fingerprint():
    noise = np.random.default_rng(0).normal(280, 1, (3, 12, 100))
    with pytest.raises(InputError, match="too little of its slices"):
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
