"""Short scripts of loads and stores, played on lines that no cache holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from l2atlas.arrays import Columns
from l2atlas.experiments.hierarchy.probes.bench import WARP, Bench
from l2atlas.gpu.context import DeviceArray
from l2atlas.sizes import LINE_BYTES, SECTOR_BYTES

BLOCK_BYTES = 1024  # Each trial has a block of its own; offsets count from its start.
SECTORS = range(0, LINE_BYTES, SECTOR_BYTES)  # Offsets that cover a line.
MAX_STEPS, MAX_TRIALS = 8, 256  # As in kernels/hierarchy_script.cu.

_STEP = np.dtype([(name, "i4") for name in ("action", "offset", "argument")])
_SCRIPT = np.dtype(
    [(name, "u8") for name in ("steps", "first_block", "sweep_start")]
    + [(name, "u4") for name in ("block_bytes", "block_mask", "block_stride", "trials")]
    + [(name, "u4") for name in ("sweep_lines", "sweep_mask", "steps_before_sweep", "step_count")]
)
_FEW_LINES = 4096


class Action(IntEnum):
    """Mirrors kernels/hierarchy_script.cu, which says what each one's argument means."""

    LOAD_L1 = 0
    LOAD_L2 = 1
    ATOMIC = 2
    STORE = 3
    OVERLAP_L1 = 4
    OVERLAP_L2 = 5
    PAUSE = 6


@dataclass(frozen=True)
class Step:
    action: Action
    offset: int = 0
    argument: int = 1
    case: str = ""  # The step's times are kept under this name, if it has one.


SETTLE = Step(Action.PAUSE, argument=2000)  # Longer than any trip to DRAM.


@dataclass(frozen=True)
class Script:
    steps: tuple[Step, ...]
    # Played in a launch of their own, so what they leave behind is in L2 but not in L1.
    earlier: tuple[Step, ...] = ()
    # Played once every trial is through `steps` and a sweep has followed, in the same launch.
    after_sweep: tuple[Step, ...] = ()
    # False sends as many requests to a few lines, which evicts nothing from L2.
    sweep_evicts: bool = True


def play(bench: Bench, test: str, script: Script, setting: int = 0) -> Iterator[Columns]:
    """Rows of cycles by trial. Within a round, a trial has the same block in every script."""
    trials = bench.settings.lines + 1  # The first warms the TLB and the instructions.
    cycles = bench.cupy.zeros((MAX_TRIALS, MAX_STEPS), np.uint16)
    launch(bench, script, int(bench.page), bench.gpu.page_bytes // BLOCK_BYTES, trials, cycles)
    times = cycles.get()[1:trials]
    for position, step in enumerate(script.steps + script.after_sweep):
        if step.case:
            yield bench.rows(test, step.case, times[:, position], setting)


def launch(
    bench: Bench, script: Script, address: int, blocks: int, trials: int, cycles: DeviceArray | None
) -> None:
    """Play the script on `trials` of the `blocks` (a power of two) that start at `address`."""
    steps = script.steps + script.after_sweep
    if len(steps) > MAX_STEPS:
        raise ValueError(f"a script has at most {MAX_STEPS} steps")
    on_device = bench.cupy.asarray(
        np.array([(step.action, step.offset, step.argument) for step in steps], _STEP).view("i4")
    )
    header = (
        on_device.data.ptr,
        address,
        bench.zeros_address,
        BLOCK_BYTES,
        blocks - 1,
        2 * bench.rng("blocks").integers(blocks // 2) + 1,
        trials,
        bench.zeros.size // LINE_BYTES if script.after_sweep else 0,
        0xFFFFFFFF if script.sweep_evicts else _FEW_LINES - 1,
        len(script.steps),
        len(steps),
    )

    def prepare() -> None:
        if script.earlier:
            launch(bench, Script(script.earlier), address, blocks, trials, None)
        else:
            bench.empty_l2()

    null = np.uint64(0)
    arguments = (np.array([header], _SCRIPT), null, null if cycles is None else cycles)
    bench.run_pinned("hierarchy_script.cu", "play_script", WARP, *arguments, prepare=prepare)
