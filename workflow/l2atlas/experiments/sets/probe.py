"""Find the sets, study single ones, fit the hash, and time traces on pages that it has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Ints, stack_rows
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.sets.bench import LAUNCHES, Bench, line_steps
from l2atlas.experiments.sets.copy_directory import find_directory
from l2atlas.experiments.sets.eviction_sets import EvictionSets, find_eviction_sets
from l2atlas.experiments.sets.one_set import OneSet, rows
from l2atlas.experiments.sets.spec import Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.shared.sweeping import WARM_LAPS, WINDOWS, geometric_sizes
from l2atlas.gpu.chase import L2_ONLY, Chain, Chaser, Sampling
from l2atlas.gpu.clock import settle_clock
from l2atlas.gpu.persistence import (
    current_set_aside,
    largest_set_aside,
    persisting_window,
    set_aside,
)
from l2atlas.gpu.timetable import Timetable
from l2atlas.gpu.trace_player import ATOMIC, EVICT_LAST, LOAD, TracePlayer, require_tracing, steps
from l2atlas.mapping.hash_learning import confirmed_labeller, label_pages
from l2atlas.mapping.memory import borrow
from l2atlas.mapping.sampling import map_slices
from l2atlas.models.cache.address_map import AddressMap
from l2atlas.models.cache.set_fitting import SetFit, fit_set_hash
from l2atlas.models.cache.set_hash import UNKNOWN, Layout
from l2atlas.models.cache.workloads import KINDS, SECTOR_BYTES, STRIDE_LINES, workload
from l2atlas.models.hashes.hash_fitting import fit_hash
from l2atlas.models.hashes.page_keys import NO_KEY, find_keys
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.models.slices.partitions import find_partitions
from l2atlas.sizes import LINE_BYTES

_TRAINING_PAGES = 32
_SEARCH_OVER_L2 = 4  # The first part of the buffer, where the sets are found and the hash fitted.
_SINGLE_ACCESSES = 1024  # Of each trace, which are also stored as one launch timed them.
_KEY_LINES = 384  # Of each page. A chunk may reach into a page by only 1% of its lines.
_SIZES_PER_OCTAVE, _WINDOW_LOADS = 8, 256  # Of the capacity curve.


@dataclass(frozen=True)
class Sliced:
    """The bench, with the slice hash and each page's key. The scored pages come last."""

    bench: Bench
    chaser: Chaser  # On the same buffer.
    hash: SliceHash
    keys: Ints
    search_pages: int


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    sliced = slice_buffer(job)
    bench, page_lines = sliced.bench, job.gpu.page_bytes // LINE_BYTES
    slice_lines = job.gpu.device.l2_bytes // LINE_BYTES // sliced.hash.slice_count
    parts = [rows("reference", case=name, value=cycles) for name, cycles in bench.reference.items()]

    found = find_eviction_sets(bench, slice_lines, job.rng("eviction sets"))
    partners = found.partners() if len(bench.sms) > 1 else None
    one_set = OneSet(found, partners)
    parts += [*one_set.random_traces(job.rng("one set")), *one_set.dirty_lines()]
    parts += _survivors(job, sliced, one_set)
    facts: dict[str, Any] = {"slices": len(found.lines), "sets": found.sets, "ways": found.ways}

    pages = _consecutive_pages(sliced)
    training = np.arange(pages.start * page_lines, pages.stop * page_lines)
    labels = _label_levels(found, training, partners)
    try:
        partner = np.arange(len(found.lines)) if partners is None else partners
        fit = fit_set_hash(Layout(sliced.hash, found.sets), sliced.keys[pages], labels, partner)
        address_map, scored = _key_and_label(job, sliced, found, fit, partner)
        traces = list(_whole_cache_traces(job, bench, address_map.pair_of_slice))
    except NotSupportedError as reason:
        # The labels of one slice stay for whoever looks for another form.
        first = bench.slice_of_line[training] == 0
        parts.append(rows("training", line=training[first], value=labels[0, first]))
        yield Measurement(stack_rows(parts), facts | {"no_hash": str(reason)})
        return
    try:
        if partners is not None:
            directory = find_directory(bench, address_map, found.ways, job.rng("directory"))
            address_map = replace(address_map, directory=directory)
    except NotSupportedError as reason:
        facts["no_directory"] = str(reason)
    facts |= {"address_map": address_map.to_plain(), "traces": []}
    for trace, cycles in traces:
        # Other traffic only adds misses, and seldom the same ones in most launches.
        median, number = np.sort(cycles, axis=0)[LAUNCHES // 2], len(facts["traces"])
        parts.append(rows("whole_cache", setting=number, value=median))
        parts.append(rows("one_launch", setting=number, value=cycles[0, -_SINGLE_ACCESSES:]))
        facts["traces"].append(trace)
    yield Measurement(stack_rows([*parts, *scored, *_capacity_curve(job, sliced)]), facts)


def slice_buffer(job: ProbeJob[Settings]) -> Sliced:
    """Allocate the buffer, learn the slice hash on it, and find the key of each page."""
    gpu, rng = job.gpu, job.rng("slices")
    require_tracing(gpu)
    largest_set_aside(gpu)
    l2_pages = gpu.device.l2_bytes / gpu.page_bytes
    search_pages = max(int(_SEARCH_OVER_L2 * l2_pages), _TRAINING_PAGES)
    # An odd count keeps a power-of-two stride from meeting one key when the model repeats them.
    scored_pages = int(np.ceil(2 * STRIDE_LINES * l2_pages)) | 1
    chaser = Chaser(gpu, (search_pages + scored_pages) * gpu.page_bytes)
    buffer = chaser.buffer
    start = int(buffer.words.data.ptr)

    settle_clock(gpu, job.timing.clock_tolerance)
    timetable = Timetable(gpu, start, rng)
    memory = borrow(buffer.words[: _TRAINING_PAGES * gpu.page_bytes // 8])
    label = confirmed_labeller(timetable, map_slices(timetable, memory, rng), memory, rng)
    slice_hash = fit_hash(label_pages(label, start, _TRAINING_PAGES, gpu.page_bytes)).hash
    keys = find_keys(slice_hash, range(start, start + buffer.size, LINE_BYTES), label, rng)
    if np.any(keys == NO_KEY):
        raise NotSupportedError("the slice hash does not hold for every page of the buffer")

    # One line of each slice, from every SM, gives the partitions and the order of the slices.
    player = TracePlayer(gpu, buffer.words, SECTOR_BYTES)
    lines = np.unique(slice_hash.whole_pages(keys[:1]), return_index=True)[1]
    loads, atomics = (
        player.in_turn(timetable.sms, [np.repeat(line_steps(lines, op), 8)] * len(timetable.sms))
        .reshape(len(timetable.sms), len(lines), -1)[..., 1:]
        .mean(axis=2)
        for op in (LOAD, ATOMIC)
    )
    partitions = find_partitions(atomics)
    if partitions.count > 2:
        raise NotSupportedError("the model knows one or two L2 partitions, and this GPU has more")
    order = np.lexsort((loads.mean(axis=0), partitions.of_line))
    slice_hash = slice_hash.renamed(np.argsort(order))
    sms = [timetable.sms[partitions.of_sm == number] for number in range(partitions.count)]
    slice_of_line = slice_hash.whole_pages(keys).ravel()
    search_lines = search_pages * gpu.page_bytes // LINE_BYTES
    bench = Bench(player, slice_of_line, search_lines, partitions.of_line[order], sms)
    return Sliced(bench, chaser, slice_hash, keys, search_pages)


def _survivors(job: ProbeJob[Settings], sliced: Sliced, one_set: OneSet) -> Iterator[Columns]:
    """With `evict_last` at the default and three other set-asides, and with a persisting window."""
    gpu, largest = job.gpu, largest_set_aside(job.gpu)
    counts = [one_set.survivors(lines, EVICT_LAST) for lines in one_set.near]
    yield rows("survivors", case="default", setting=current_set_aside(), value=counts)
    for size in (0, largest // 2, largest):
        with set_aside(size) as granted:
            counts = [one_set.survivors(lines, EVICT_LAST) for lines in one_set.near]
        yield rows("survivors", case="evict_last", setting=granted, value=counts)
        for lines in one_set.near if granted else []:
            window_bytes = min(
                int(lines[one_set.ways]) * LINE_BYTES,
                gpu.attribute("MAX_ACCESS_POLICY_WINDOW_SIZE"),
            )
            with persisting_window(gpu, sliced.chaser.buffer.words.data.ptr, window_bytes, size):
                count = one_set.survivors(lines, LOAD)
            yield rows("survivors", case="window", setting=granted, value=[count])


def _label_levels(found: EvictionSets, lines: Ints, partners: Ints | None) -> Ints:
    copies = [] if partners is None else [found.label(lines, partners)]
    return np.array([found.label(lines), *copies])


def _consecutive_pages(sliced: Sliced) -> slice:
    """Training pages whose rotations follow each other, as those of contiguous memory do."""
    rotations = sliced.keys[: sliced.search_pages] // sliced.hash.columns
    blocks = sliced.hash.page_bytes >> sliced.hash.block_shift
    follows = (np.diff(rotations) - blocks) % sliced.hash.modulus == 0
    first = int(np.convolve(follows, np.ones(_TRAINING_PAGES - 1), "valid").argmax())
    return slice(first, first + _TRAINING_PAGES)


def _key_and_label(
    job: ProbeJob[Settings], sliced: Sliced, found: EvictionSets, fit: SetFit, partner: Ints
) -> tuple[AddressMap, list[Columns]]:
    """The map of the scored pages, and the measured sets of lines that gave it no key."""
    bench, rng = sliced.bench, job.rng("scored lines")

    def named(measured: Ints, holders: Ints) -> Ints:
        return np.where(measured == UNKNOWN, UNKNOWN, fit.names[holders, measured])

    slice_keys, page_lines = (
        sliced.keys[sliced.search_pages :],
        sliced.hash.page_bytes // LINE_BYTES,
    )
    count = min(_KEY_LINES, page_lines // 2) * len(slice_keys)
    drawn = rng.choice(
        len(slice_keys) * page_lines, count + job.settings.scored_lines, replace=False
    )
    key_lines, scored = np.sort(drawn[:count]), np.sort(drawn[count:])
    slices = bench.slice_of_line[bench.search_lines :]
    key_sets = named(found.label(bench.search_lines + key_lines), slices[key_lines])
    keys, _ = fit.hash.find_keys(slice_keys, key_lines * LINE_BYTES, key_sets)

    holders = slices[scored], partner[slices[scored]]
    measured = _label_levels(
        found, bench.search_lines + scored, partner if len(bench.sms) > 1 else None
    )
    parts = [
        rows("scored_lines", setting=level, line=scored, value=named(sets, holders[level]))
        for level, sets in enumerate(measured)
    ]
    return AddressMap(fit.hash, keys, bench.partition_of_slice, partner), parts


def _capacity_curve(job: ProbeJob[Settings], sliced: Sliced) -> Iterator[Columns]:
    """As the `capacity` experiment measures it, but on pages whose keys are known."""
    chaser, bench, l2_bytes = sliced.chaser, sliced.bench, job.gpu.device.l2_bytes
    sampling, rng = Sampling(WARM_LAPS, WINDOWS, _WINDOW_LOADS, lead_in=1), job.rng("chains")
    for size in LAUNCHES * geometric_sizes(l2_bytes / 8, 2 * l2_bytes, _SIZES_PER_OCTAVE):
        chain = Chain(bench.search_lines * LINE_BYTES, size, LINE_BYTES, int(rng.integers(2**32)))
        chaser.link(chain)
        cycles = chaser.chase(L2_ONLY, chain, sampling, int(bench.sms[0][0])).cycles
        yield rows("capacity", setting=size, value=[round(cycles.mean() / _WINDOW_LOADS)])


def _whole_cache_traces(
    job: ProbeJob[Settings], bench: Bench, pair_of_slice: Ints
) -> Iterator[tuple[dict[str, Any], Ints]]:
    """What describes each trace, and the cycles of its last accesses as [launch, access]."""
    l2_lines, partitions = job.gpu.device.l2_bytes // LINE_BYTES, len(bench.sms)
    # Each slice and its partner get an SM of each partition. That keeps the order within every
    # set, and leaves other traffic much less time than one SM would.
    pairs = pair_of_slice.max() + 1
    sms = np.concatenate([of_partition[:pairs] for of_partition in bench.sms])
    for row, footprint in enumerate(job.settings.footprints):
        lines = int(footprint * l2_lines)
        for column, kind in enumerate(KINDS):
            if kind == "both_partitions" and partitions == 1:
                continue
            described: dict[str, Any] = {
                "kind": kind,
                "lines": lines,
                "accesses": lines + l2_lines * 5 // 4,  # A lap, and then more than L2 holds.
                "partition": (row + column) % partitions,
            }
            trace = workload(**described)
            addresses = bench.search_lines * LINE_BYTES + trace.addresses
            player = (
                trace.partitions * pairs
                + pair_of_slice[bench.slice_of_line[addresses // LINE_BYTES]]
            )
            order = np.argsort(player.astype(np.int16), kind="stable")
            counts = np.bincount(player, minlength=len(sms))
            lists = np.split(
                steps(addresses // SECTOR_BYTES, trace.ops)[order], np.cumsum(counts)[:-1]
            )
            second = np.arange(len(sms)) // pairs != trace.partitions[0]
            after = second * np.count_nonzero(counts[~second])
            place = np.empty_like(order)
            place[order] = np.arange(len(order))
            scored = place[-job.settings.scored_accesses :]
            yield (
                described,
                np.array([bench.player.play(sms, lists, after)[scored] for _ in range(LAUNCHES)]),
            )
