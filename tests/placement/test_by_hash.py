"""`map_buffer` with a slice hash, on the synthetic GPU."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.errors import DisturbedError
from l2atlas.mapping import by_hash, sampling
from l2atlas.placement import buffer_map, map_buffer
from tests.fake_gpu.in_process import forget_gpus
from tests.fake_gpu.modules import cupy
from tests.placement.right_maps import assert_right
from tests.planted_hash import plant_in, planted_hash

SLICES, PAGE, SIZE = 12, 1 << 16, 1 << 21
HASH, OTHER_HASH = planted_hash(3, 13, 4, SLICES), planted_hash(5, 12, 4, SLICES, seed=1)


@pytest.fixture
def machine(fake_gpu):
    gpu = fake_gpu(slices=SLICES)
    plant_in(gpu, HASH)
    return gpu


@pytest.fixture
def fits(monkeypatch):
    """Gets an entry whenever a hash is fitted."""
    calls, fit_hash = [], by_hash.fit_hash
    monkeypatch.setattr(by_hash, "fit_hash", lambda labels: calls.append(1) or fit_hash(labels))
    return calls


def new_array(size=SIZE, skip=0):
    """It starts `skip` bytes into a page."""
    whole = cupy.zeros(size + skip + 2 * PAGE, np.uint8)
    return whole[-whole.data.ptr % PAGE + skip :][:size]


def right_map(machine, array=None, **options):
    array = new_array() if array is None else array
    mapped = map_buffer(array, **options)
    assert_right(machine, mapped, array)
    return mapped


def cache_file():
    [path] = paths.cache_folder().glob("slice-hash-*.json")
    return path


def test_the_hash_is_learned_once_and_serves_the_next_program(machine, fits):
    assert right_map(machine).by_hash
    forget_gpus()
    mapped = right_map(machine)
    assert (mapped.by_hash, mapped.holds(), len(fits)) == (True, True, 1)
    machine.settings.page_shift = 1
    assert mapped.holds() is False


def test_few_lines_of_each_page_are_timed(machine):
    right_map(machine)
    array, timed, slice_of = new_array(8 * SIZE), set(), machine.memory.slice_of
    machine.memory.slice_of = lambda at: timed.update(np.ravel(at).tolist()) or slice_of(at)
    assert map_buffer(array).by_hash
    assert np.median(np.unique(np.array(list(timed)) // PAGE, return_counts=True)[1]) <= 32


def test_lines_that_are_not_in_l2_cost_no_second_try(machine):
    right_map(machine)
    launches = []
    for machine.settings.cold_lines in (0.0, 100.0):
        before = machine.clock.launch
        right_map(machine)
        launches.append(machine.clock.launch - before)
    assert launches[1] < launches[0] + 10


@pytest.mark.parametrize(
    ("size", "skip"), [(SIZE, 77), (SIZE + 1, 0), (SIZE + 300, PAGE - 5), (SIZE + 999, PAGE // 2)]
)
def test_an_array_may_start_and_end_anywhere(machine, size, skip):
    assert right_map(machine, new_array(size, skip)).by_hash


def test_every_line_is_timed_on_request_and_in_a_small_array(machine, monkeypatch):
    right_map(machine)
    monkeypatch.setattr(buffer_map, "_LINES_AT_ONCE", 5000)
    assert not right_map(machine, by_hash=False).by_hash
    assert not right_map(machine, new_array(PAGE)).by_hash


def test_each_die_has_a_hash_of_its_own(fake_gpu):
    for die, slice_of in (("a", HASH), ("b", OTHER_HASH)):
        machine = fake_gpu(slices=SLICES, dies=(die,))
        plant_in(machine, slice_of)
        right_map(machine)
    kept = [json.loads(path.read_text()) for path in paths.cache_folder().glob("slice-hash-*")]
    assert sorted(saved["modulus"] for saved in kept) == [3, 5]


@pytest.mark.parametrize(
    "damage",
    [
        lambda kept: "",
        lambda kept: "[1]",
        lambda kept: json.dumps(kept)[:-9],
        lambda kept: json.dumps(kept | {"page_bytes": 2 * PAGE}),
        lambda kept: json.dumps(kept | {"block_shift": 14}),
        lambda kept: json.dumps(kept | {"masks": [0x100, *kept["masks"][1:]]}),
        lambda kept: json.dumps(kept | {"table": np.minimum(kept["table"], SLICES - 2).tolist()}),
        lambda kept: json.dumps(kept | {"table": [kept["table"][0]] * 2 + [kept["table"][2]]}),
    ],
)
def test_a_damaged_or_wrong_hash_is_learned_again(machine, fits, damage):
    right_map(machine)
    cache_file().write_text(damage(json.loads(cache_file().read_text())))
    for _ in range(2):
        forget_gpus()
        assert right_map(machine).by_hash
    assert len(fits) == 2


def test_a_cache_that_cannot_be_written_costs_a_warning(machine, fits, capsys):
    right_map(machine)
    path = cache_file()
    path.unlink()
    path.mkdir()
    forget_gpus()
    assert right_map(machine).by_hash
    assert (len(fits), capsys.readouterr().err.count("cannot be kept")) == (2, 1)


def test_where_no_hash_fits_every_line_is_timed_and_the_kept_one_stays(machine, fits):
    right_map(machine)
    kept = cache_file().read_text()
    del machine.memory.slice_of
    assert not right_map(machine).by_hash
    assert (len(fits), cache_file().read_text()) == (2, kept)


def test_a_page_that_no_key_explains_is_timed_in_full(machine):
    right_map(machine)
    plant_in(machine, lambda at: np.where(at // PAGE % 32 == 7, OTHER_HASH(at), HASH(at)))
    assert right_map(machine).by_hash


@pytest.mark.parametrize("known", [False, True])
def test_a_fast_map_that_joins_two_slices_does_not_spoil_the_hash(machine, monkeypatch, known):
    map_slices = buffer_map.map_slices

    def joining(*arguments):
        fast_map = map_slices(*arguments)
        labels = fast_map.slice_of_line
        first, second = (labels[machine.memory.slice_of(fast_map.lines) == s][0] for s in (0, 2))
        kept = np.flatnonzero(np.arange(SLICES) != second)
        return replace(
            fast_map,
            slice_of_line=np.searchsorted(kept, np.where(labels == second, first, labels)),
            cycles={op: table[:, kept] for op, table in fast_map.cycles.items()},
        )

    for op, grid in machine.die.cycles.items():
        close = grid.copy()
        close[:, 2] = close[:, 0] + 0.35
        monkeypatch.setitem(machine.die.cycles, op, close)
    if known:
        right_map(machine)
    monkeypatch.setattr(buffer_map, "map_slices", joining)
    assert right_map(machine).by_hash


@pytest.mark.parametrize("counts", [[80, 80], [79, 80, 80], [80, 81, 80], [79, 81, 80]])
def test_repeats_outvote_a_map_that_joins_or_splits_a_slice(monkeypatch, counts):
    maps = iter(SimpleNamespace(slices=count) for count in counts)
    monkeypatch.setattr(sampling, "map_slices", lambda *_: next(maps))
    assert sampling.confirm_slices(None, next(maps), None, None).slices == 80


@pytest.mark.parametrize("fault", ["clock", "traffic"])
def test_a_disturbance_after_the_fast_map_gives_the_right_map_or_none(machine, monkeypatch, fault):
    array, settings, latency, right = new_array(), machine.settings, machine.latency, []
    right_map(machine, array)

    def disturbed(*arguments):
        first = machine.clock.launch + 1 + len(right)
        if fault == "clock":
            settings.clock_steps = [(first, np.inf, (0.9, 0.99)[len(right) % 2])]
        else:
            machine.latency = lambda op, row, slices: (
                latency(op, row, slices)
                + machine.rng.uniform(0, 30 * (0 <= machine.clock.launch - first < 2), len(slices))
            )
        return by_hash.map_by_hash(*arguments)

    monkeypatch.setattr(buffer_map, "map_by_hash", disturbed)
    while len(right) < 9:  # One for each launch.
        try:
            right.append(right_map(machine, array).by_hash)
        except DisturbedError:
            right.append(False)
        settings.clock_steps, machine.latency = [], latency
    assert sum(right) >= 7
