"""Time whole pages to fit the hash on, and a second allocation to score it on."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Ints, padded_grid, select_rows, stack_rows
from l2atlas.errors import MeasurementError, NotSupportedError
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.slice_hash.spec import EXPERIMENT, Settings
from l2atlas.gpu.buffers import ChainBuffer, random_lines
from l2atlas.gpu.clock import settle_clock
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.hash_cache import save_hash
from l2atlas.mapping.hash_learning import confirmed_labeller, label_pages
from l2atlas.mapping.memory import borrow
from l2atlas.mapping.sampling import map_slices
from l2atlas.models.hashes.hash_fitting import fit_hash
from l2atlas.models.hashes.page_keys import find_keys
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.models.slices.slice_map import reduce_to_slices
from l2atlas.observations.maps import to_latency_map
from l2atlas.placement import LINE_BYTES, map_buffer

_DRAWN_PER_SERIAL_LINE = 16
_MAX_GROUPS = 256  # No more are timed again: where no slices show, each line is a group.


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    gpu, settings = job.gpu, job.settings
    training = ChainBuffer(gpu, settings.training_pages * gpu.page_bytes)
    test = ChainBuffer(gpu, settings.test_pages * gpu.page_bytes)
    settle_clock(gpu, job.timing.clock_tolerance)
    memory, test_start, rng = borrow(training.words), int(test.words.data.ptr), job.rng("training")
    timetable = Timetable(gpu, memory.pointer, job.rng("timetable"))

    started = time.perf_counter()
    fast_map = map_slices(timetable, memory, rng)
    if fast_map.serial:
        raise MeasurementError(
            "SMs that time lines at once disturb each other, and learning the slice hash one SM "
            "at a time would take minutes. Is the GPU shared?"
        )
    label = confirmed_labeller(timetable, fast_map, memory, rng)
    labels = label_pages(label, memory.pointer, settings.training_pages, gpu.page_bytes)
    parts = [_rows("training", address=np.arange(labels.size) * LINE_BYTES, slice=labels.ravel())]
    try:
        learned = fit_hash(labels).hash
    except NotSupportedError:
        # The analysis gives the reason, and the labels stay for whoever looks for another form.
        yield Measurement(parts[0])
        return
    facts: dict[str, Any] = {"learning_seconds": time.perf_counter() - started, "maps": []}
    save_hash(gpu, learned)

    def label_and_record(addresses: Ints) -> Ints:
        slices = label(addresses)
        parts.append(_rows("key", address=addresses - test_start, slice=slices))
        return slices

    span = range(test_start, test_start + test.size, LINE_BYTES)
    keys = find_keys(learned, span, label_and_record, job.rng("keys"))
    offsets = _serial_lines(job, learned, keys)
    for trial in range(settings.map_trials):
        mapped = map_buffer(test.words, seed=trial)
        facts["maps"].append({"seconds": mapped.seconds, "by_hash": mapped.by_hash})
        parts.append(_rows("mapped", rep=trial, address=offsets, slice=mapped.slices_of(offsets)))
    yield Measurement(stack_rows([*parts, *_serial_turns(job, test, offsets)]), facts)


def _serial_lines(job: ProbeJob[Settings], learned: SliceHash, keys: Ints) -> Ints:
    """Every line is as likely as any other, but each predicted slice gets its share of them."""
    size = len(keys) * learned.page_bytes
    count = min(job.settings.serial_lines, size // LINE_BYTES)
    step = min(_DRAWN_PER_SERIAL_LINE, size // LINE_BYTES // count)
    drawn = random_lines(job.rng("serial lines"), count * step, size, LINE_BYTES)
    page, offsets = np.divmod(drawn, learned.page_bytes)
    return np.sort(drawn[np.argsort(learned.slices(keys[page], offsets), kind="stable")[::step]])


def _serial_turns(job: ProbeJob[Settings], test: ChainBuffer, offsets: Ints) -> list[Columns]:
    """One sweep can split a slice, so a line of each of its groups is timed twice more."""
    test.link(offsets, offsets)
    serial = job.map_lines(test, offsets, 1).columns
    die = reduce_to_slices(to_latency_map(serial))
    first = np.unique(die.slices.of_line, return_index=True)[1][:_MAX_GROUPS]
    again = job.map_lines(test, np.union1d(die.lines.addresses[first], offsets[:2]), 2).columns
    return [_rows("serial", **_by_line(serial)), _rows("again", **_by_line(again))]


def _by_line(columns: Columns) -> Columns:
    """Sorted by line, the rows compress a fifth better."""
    return select_rows(columns, np.lexsort([columns[key] for key in ("sm", "address", "op")]))


def _rows(part: str, **values: Any) -> Columns:
    return padded_grid(EXPERIMENT.columns, part=part, **values)
