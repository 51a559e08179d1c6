"""What a store does, and whether L1 outlives L2."""

from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns
from l2atlas.experiments.hierarchy.probes.bench import Bench
from l2atlas.experiments.hierarchy.probes.scripts import SETTLE, Action, Script, Step, play
from l2atlas.gpu.buffers import WORD_BYTES, ChainBuffer
from l2atlas.sizes import LINE_BYTES, SECTOR_BYTES

_MODES = ("plain", "fenced", "withheld")  # As in kernels/hierarchy_visibility.cu.
_MAILBOX = np.dtype([("written", "u4"), ("inspected", "u4"), ("sm", "u4", 2)])

_WORD = Step(Action.STORE)
_SECTOR = Step(Action.STORE, argument=SECTOR_BYTES // WORD_BYTES)
_IN_L1, _IN_L2 = Step(Action.LOAD_L1), Step(Action.LOAD_L2)


def _l1_after(case: str, *steps: Step, offset: int = 0) -> Script:
    return Script((*steps, SETTLE, Step(Action.LOAD_L1, offset, case=case)), earlier=(_IN_L2,))


def _l2_after(case: str, step: Step, offset: int = 0) -> Script:
    return Script((Step(Action.LOAD_L2, offset, case=case),), earlier=(step,))


def _after_sweep(case: str, *, evicts: bool, load: Step = _IN_L1) -> Script:
    looks = (Step(Action.LOAD_L1, case=f"{case}_l1"), Step(Action.LOAD_L2, case=f"{case}_l2"))
    return Script((load,), after_sweep=looks, sweep_evicts=evicts)


_SCRIPTS = {
    "store_l1": (
        _l1_after("nothing"),
        _l1_after("load", _IN_L1),
        _l1_after("load_then_word", _IN_L1, _WORD),
        _l1_after("sector", _SECTOR),
        _l1_after("word", _WORD),
        _l1_after("word_neighbour", _WORD, offset=WORD_BYTES),
    ),
    "store_l2": (
        _l2_after("nothing", SETTLE),
        _l2_after("load", _IN_L2),
        _l2_after("sector", _SECTOR),
        _l2_after("word", _WORD),
        _l2_after("word_neighbour", _WORD, offset=WORD_BYTES),
        _l2_after("atomic_neighbour", Step(Action.ATOMIC), offset=WORD_BYTES),
    ),
    "inclusion": (
        _after_sweep("evicted", evicts=True),
        _after_sweep("kept", evicts=False),
        _after_sweep("bypassed", evicts=True, load=_IN_L2),
    ),
}


def measure(bench: Bench) -> Iterator[Columns]:
    for test, scripts in _SCRIPTS.items():
        for script in scripts:
            yield from play(bench, test, script)
    for mode in _MODES:
        yield _watch(bench, mode)


def _watch(bench: Bench, mode: str) -> Columns:
    """Whether another SM saw each store. Invalid trials are left out."""
    gpu, trials = bench.gpu, bench.settings.lines
    buffer = ChainBuffer(gpu, trials * LINE_BYTES)
    lines = gpu.cupy.asarray(buffer.addresses(np.arange(trials) * LINE_BYTES))
    mailbox = gpu.zeroed_structs(1, _MAILBOX)
    answers = gpu.cupy.asarray(np.full(trials, -1, np.int32))
    scalars = (np.uint32(trials), np.int32(_MODES.index(mode)), np.uint32(SETTLE.argument))
    kernel = gpu.kernel("hierarchy_visibility.cu", "watch_stores")
    kernel(2, 1, lines, *scalars, np.uint64(0), mailbox, answers)

    writer, watcher = mailbox.get().view(_MAILBOX)["sm"][0]
    seen = answers.get()
    valid = np.flatnonzero((seen >= 0) & (writer != watcher))
    return bench.rows("visibility", mode, seen[valid], index=valid)
