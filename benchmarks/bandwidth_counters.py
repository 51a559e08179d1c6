"""Count with Nsight Compute what the bandwidth experiment measures by timing.

    python benchmarks/bandwidth_counters.py [--device N]

It needs `ncu` and the right to read performance counters, and prints Markdown tables.
docs/experiments/bandwidth.md says how to read it.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from nsight import profile

from l2atlas.errors import exit_on_failure
from l2atlas.experiments.bandwidth import trials
from l2atlas.experiments.bandwidth.supply import Supply, deal_each
from l2atlas.experiments.bandwidth.traffic import BURST_LINES, READER_WARPS, Reads, Traffic
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import find_device, visible_devices
from l2atlas.placement import map_buffer

CASES = {
    "sm": "One SM",
    "slice": "One slice",
    "l2": "Whole L2",
    "l2_near": "Whole L2, near lines",
    "l2_shared": "Whole L2, shared lines",
    "far_stream": "DRAM, every line from the other partition",
}
NANOSECONDS, L2_HERTZ = "gpu__time_duration.sum", "lts__cycles_elapsed.avg.per_second"
BUSIEST_SLICE = "lts__t_sectors_srcunit_tex_op_read.max"
RATES = {  # A counter, and the bytes that it counts in.
    "Into the SMs": ("l1tex__m_xbar2l1tex_read_bytes.sum", 1),
    "Out of the slices": ("lts__t_sectors_srcunit_tex_op_read.sum", 32),
    "Across the link": ("lts__t_sectors_srcunit_ltcfabric_op_read.sum", 32),
    "From DRAM": ("dram__bytes_read.sum", 1),
}
SM_PORT = "l1tex__m_xbar2l1tex_read_bytes.avg.peak_sustained"
UNITS = {"lts": "Slices", "dram": "DRAM channels", "fbpa": "Memory controllers"}
ATTRIBUTES = ("l2s_count", "fbp_count", "num_l2s_per_fbp", "global_memory_bus_width")
COUNTERS = [
    NANOSECONDS,
    L2_HERTZ,
    BUSIEST_SLICE,
    SM_PORT,
    *(name for name, _ in RATES.values()),
    *(f"{unit}__cycles_elapsed.{rollup}" for unit in UNITS for rollup in ("sum", "avg")),
    *(f"device__attribute_{name}" for name in ATTRIBUTES),
]
WINDOW_CYCLES = 40_000_000  # The counters also see the kernel's set-up, which this dwarfs.
STREAM_L2S = 5


def far_stream(buffer: ChainBuffer) -> Reads:
    """A second way to the link's rate: lines that cross on every pass, since L2 keeps none."""
    found = map_buffer(buffer.words)
    homes = found.partition_of_slice[found.slice_of_line]
    shares = [
        (found.sms[found.partition_of_sm == partition], np.flatnonzero(homes != partition))
        for partition in np.unique(homes)
    ]
    bursts = min(len(lines) // (len(sms) * BURST_LINES) for sms, lines in shares)
    lines = deal_each(shares, bursts - bursts % READER_WARPS)
    return Reads(buffer.words.data.ptr, lines, READER_WARPS)


def play_cases(device: str, report: Path) -> None:
    """One launch for each case; this runs under the profiler."""
    gpu = Gpu(find_device(visible_devices(), device))
    gpu.cupy.cuda.Device(gpu.device.index).use()
    supply = Supply(gpu, clusters=16, timing_sms=2, rng=np.random.default_rng(0))
    plan = [*trials.sm_trials(supply), *trials.slice_trials(supply)]
    workloads = {trial.test: trial.workload for trial in [*plan, *trials.whole_l2_trials(supply)]}
    stream = ChainBuffer(gpu, STREAM_L2S * gpu.device.l2_bytes)
    workloads["far_stream"] = far_stream(stream)
    traffic, timed = Traffic(gpu, WINDOW_CYCLES, attempts=1), []
    for case in CASES:
        launch, _ = traffic.run_once(workloads[case])
        ns = 1e6 * launch.cycles / launch.sm_khz[list(workloads[case].lines)]
        timed.append(launch.bytes_read.sum() / ns.max())
    report.write_text(json.dumps(timed))
    print(gpu.device.model, end="\n\n")


def print_rates(timed: list[float], launches: list[dict[str, float]]) -> None:
    columns = ["Timed", *RATES, "Busiest slice (B per L2 cycle)", "L2 clock (MHz)"]
    print(f"| GB/s | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, timed_rate, counted in zip(CASES.values(), timed, launches, strict=True):
        ns, mhz = counted[NANOSECONDS], counted[L2_HERTZ] / 1e6
        rates = [timed_rate, *(counted[counter] * size / ns for counter, size in RATES.values())]
        busiest = 32 * counted[BUSIEST_SLICE] / (ns * mhz / 1e3)
        cells = [*(f"{rate:,.0f}" for rate in rates), f"{busiest:.1f}", f"{mhz:,.0f}"]
        print(f"| {name} | {' | '.join(cells)} |")


def print_hardware(counted: dict[str, float]) -> None:
    """A counter's sum over its average is the number of units that count."""
    print("\n| Hardware | |\n|---|--:|")
    for unit, name in UNITS.items():
        total, mean = (counted[f"{unit}__cycles_elapsed.{rollup}"] for rollup in ("sum", "avg"))
        print(f"| {name} that count cycles | {total / mean:.0f} |")
    for name in ATTRIBUTES:
        print(f"| Attribute `{name}` | {counted[f'device__attribute_{name}']:.0f} |")
    print(f"| Peak into an SM (B per cycle) | {counted[SM_PORT]:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="0")
    parser.add_argument("--play", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.play:
        play_cases(args.device, args.play)
        return
    with tempfile.NamedTemporaryFile() as report:
        child = [__file__, "--device", args.device, "--play", report.name]
        launches = profile(child, "traffic", COUNTERS, len(CASES), flush_caches=False)
        print_rates(json.load(report), launches)
    print_hardware(launches[0])


if __name__ == "__main__":
    with exit_on_failure():
        main()
