"""What each level costs."""

from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import Columns
from l2atlas.experiments.hierarchy.probes.bench import Bench
from l2atlas.experiments.hierarchy.probes.scripts import SECTORS, Action, Script, Step, play
from l2atlas.gpu.clock import spin

_ON_SM = ("shared", "constant", "l1", "read_only", "texture")
_PASSES = (2, 18)
_READS_PER_PASS = 32  # As in kernels/hierarchy_ladder.cu.
_CHAIN_LOADS = 9
_CLOCK_CYCLES = 2_000_000

# What a hit and a miss cost on each line. Every other script is judged against these.
_REFERENCE = Script(
    (
        Step(Action.LOAD_L2, case="cold"),
        Step(Action.LOAD_L2, case="l2"),
        Step(Action.LOAD_L2, argument=_CHAIN_LOADS, case="l2_chain"),
        Step(Action.LOAD_L1, case="l1_miss"),
        Step(Action.LOAD_L1, case="l1"),
        Step(Action.ATOMIC),
        Step(Action.ATOMIC, case="atomic"),
    )
)
# An atomic brings a line to its home partition only, so a far line has no near copy yet.
# A miss asks the home for more than one sector, so all of them must be there.
_AT_HOME = Script(
    (Step(Action.LOAD_L2, case="home"),),
    earlier=tuple(Step(Action.ATOMIC, offset) for offset in SECTORS),
)


def measure(bench: Bench) -> Iterator[Columns]:
    clock = spin(bench.gpu, _CLOCK_CYCLES)[0]
    yield bench.rows("clock", "ns", [clock["ns"]], setting=int(clock["cycles"]))
    yield from play(bench, "reference", _REFERENCE, _CHAIN_LOADS)
    yield from play(bench, "reference", _AT_HOME, _CHAIN_LOADS)
    yield from _on_sm(bench)


def _on_sm(bench: Bench) -> Iterator[Columns]:
    cuda, zeros = bench.cupy.cuda, bench.cupy.zeros(64, np.uint32)
    channel = cuda.texture.ChannelFormatDescriptor(
        32, 0, 0, 0, cuda.runtime.cudaChannelFormatKindUnsigned
    )
    resource = cuda.texture.ResourceDescriptor(
        cuda.runtime.cudaResourceTypeLinear, arr=zeros, chDesc=channel, sizeInBytes=zeros.nbytes
    )
    sampling = cuda.texture.TextureDescriptor(readMode=cuda.runtime.cudaReadModeElementType)
    texture = cuda.texture.TextureObject(resource, sampling)

    windows = bench.cupy.zeros(2, np.uint32)
    arguments = (bench.page, np.uint64(texture.ptr), *map(np.int32, _PASSES), windows)
    for level in _ON_SM:
        bench.run_pinned("hierarchy_ladder.cu", f"time_{level}", 1, *arguments)
        yield bench.rows("chain", level, windows.get(), index=_READS_PER_PASS * np.array(_PASSES))
