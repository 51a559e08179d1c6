"""Time each pattern from every SM, and keep each SM's sums."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from l2atlas.arrays import Columns, Ints, flatten_grid, stack_rows
from l2atlas.errors import ConfigError
from l2atlas.experiments.patterns.spec import BY_SLICE, PATTERNS, PLAIN, Pattern, Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.shared.slice_lines import SliceLines, find_slice_lines
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.serial_map import MAX_LINES_PER_TURN, measure_serial_map
from l2atlas.settings import Timing

_SHORT_WINDOW = 2
_CHAIN_LINES_PER_SLICE = 4  # A hop's latency depends a little on the hop before it.
_LOADS_PER_TURN = 1024  # With fewer, a turn is too short to tell its clock.
_ROUGH_NS_PER_HOP = 200  # Only sizes the launches.


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    stride = job.settings.stride_bytes
    if stride % job.timing.line_spacing_bytes:
        raise ConfigError("patterns.stride_bytes must be a multiple of timing.line_spacing_bytes")
    offsets = np.arange(job.settings.lines) * stride
    buffer = ChainBuffer(job.gpu, len(offsets) * stride)
    buffer.link(offsets, offsets)
    mapped = find_slice_lines(job, buffer, offsets)
    parts = [
        _measure(job, buffer, mapped, pattern, rep)
        for rep in range(job.settings.reps)
        for pattern in PATTERNS
    ]
    yield Measurement(stack_rows(parts), mapped.facts)


def _choose_lines(
    job: ProbeJob[Settings], mapped: SliceLines, pattern: Pattern, rng: np.random.Generator
) -> dict[str, Ints]:
    """The lines that each weighting counts. They are drawn anew for each pattern and rep."""
    if pattern.access == "one_address":
        return {PLAIN: rng.choice(mapped.offsets, 1)}
    lines = {BY_SLICE: mapped.balanced(rng, _CHAIN_LINES_PER_SLICE if pattern.chained else 1)}
    if pattern.access == "strided_chain":
        lines[PLAIN] = np.arange(job.settings.lines) * job.settings.stride_bytes
    elif pattern.name == pattern.access:
        lines[PLAIN] = rng.permutation(mapped.offsets)[: job.settings.plain_lines]
    return lines


def _measure(
    job: ProbeJob[Settings], buffer: ChainBuffer, mapped: SliceLines, pattern: Pattern, rep: int
) -> Columns:
    rng = job.rng(pattern.name, job.repeat, rep)
    chosen = _choose_lines(job, mapped, pattern, rng)
    lines = np.unique(np.concatenate(list(chosen.values())))
    if pattern.access == "random_chain":
        lines = rng.permutation(lines)
    buffer.link(lines, np.roll(lines, -1) if pattern.chained else lines)

    def order(sms: Ints) -> Ints:
        return rng.permutation(sms) if pattern.turn_step is None else sms[:: pattern.turn_step]

    timing, stretches = _timing(job, pattern, len(lines)), [lines]
    if pattern.chained:
        timing, stretches = _one_launch_each(lines, timing, job.gpu.device.sms)
    time_stretch = partial(
        measure_serial_map,
        job.gpu,
        buffer,
        reps=1,
        timing=timing,
        order=order,
        operations={"load": pattern.kernel},
        settle=False,
    )
    rows = stack_rows([time_stretch(stretch).columns for stretch in stretches])
    return stack_rows(
        [
            flatten_grid(pattern=pattern.name, weighting=weighting, rep=rep, **_sums(rows, counted))
            for weighting, counted in chosen.items()
        ]
    )


def _timing(job: ProbeJob[Settings], pattern: Pattern, lines: int) -> Timing:
    wanted = job.settings.laps if pattern.chained else job.settings.loads
    return replace(
        job.timing,
        loads=max(wanted, _LOADS_PER_TURN // lines),
        short_loads=_SHORT_WINDOW,
        stall_cycles=4 * job.timing.stall_cycles,  # So short a window scatters more.
    )


def _one_launch_each(lines: Ints, timing: Timing, sms: int) -> tuple[Timing, list[Ints]]:
    """Cut a chain into stretches of one launch each, and keep the serial map from splitting them.

    The serial map compares its launches on a reference line. A chain ignores that line and takes
    one more hop, so launches on different stretches would pass for a dip of the L2 clock.
    """
    line_ns = _ROUGH_NS_PER_HOP * (1 + timing.short_loads + timing.loads) * sms
    longest = np.clip(timing.launch_ms * 1e6 // line_ns, 1, MAX_LINES_PER_TURN)
    stretches = np.array_split(lines, int(np.ceil(len(lines) / longest)))
    return replace(timing, launch_ms=100 * timing.launch_ms), stretches


def _sums(rows: Columns, counted: Ints) -> Columns:
    """Each SM's totals over these lines, and the worst status among them."""
    lines = np.unique(rows["address"])
    grid = np.lexsort((rows["address"], rows["sm"])).reshape(-1, len(lines))
    cells = grid[:, np.searchsorted(lines, counted)]
    return {
        "sm": rows["sm"][cells[:, 0]],
        "lines": np.full(len(cells), len(counted)),
        "loads": rows["loads"][cells].sum(axis=1),
        "cycles": rows["window_cycles"][cells].sum(axis=1),
        "status": rows["status"][cells].max(axis=1),
    }
