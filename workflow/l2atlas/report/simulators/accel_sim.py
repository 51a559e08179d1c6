"""The options of Accel-Sim's gpgpusim.config that follow from a die's description."""

from collections.abc import Callable
from dataclasses import dataclass

from l2atlas.errors import NotSupportedError
from l2atlas.report.simulators.die import Part
from l2atlas.sizes import SECTOR_BYTES

# What timing does not show is set as Accel-Sim's tuner sets it.
_LEAST_WAYS, _MOST_FOR_IPOLY = 16, 64

Options = dict[str, str | int]


@dataclass(frozen=True)
class Settings:
    options: Options
    unset: dict[str, str]  # Why each of these subjects has no options.


def settings_of(die: Part) -> Settings:
    settings = Settings({}, {})
    for subject, derive in _SUBJECTS.items():
        try:
            settings.options.update(derive(die))
        except NotSupportedError as reason:
            settings.unset[subject] = str(reason)
    return settings


def config_text(die: Part, settings: Settings) -> str:
    notes = [
        f"{die['gpu']['model']}, die {die['device']}, as l2atlas measured it.",
        "Append this to the gpgpusim.config of a like GPU.",
        *(f"Warning: {warning}" for warning in die["warnings"]),
        *(f"Not set, {subject}: {reason}" for subject, reason in settings.unset.items()),
    ]
    lines = [f"# {' '.join(note.split())}" for note in notes]  # A comment ends with its line.
    lines += [f"{name} {value}" for name, value in settings.options.items()]
    return "\n".join(lines) + "\n"


def _part(die: Part, name: str) -> Part:
    if die[name] is None:
        raise NotSupportedError(die["absent"][name])
    return dict(die[name])


def _sms(die: Part) -> Options:
    """A simulated cluster has one port to the crossbar, so each SM is a cluster."""
    return {"-gpgpu_n_clusters": die["gpu"]["sms"], "-gpgpu_n_cores_per_cluster": 1}


def _slices(die: Part) -> Options:
    slices, line_bytes = _part(die, "slices"), die["gpu"]["line_bytes"]
    if not slices["resolved"]:
        raise NotSupportedError("the map does not resolve them")
    count = slices["count"]
    per_channel = 1 if count % 2 else 2
    lines = die["gpu"]["l2_bytes"] // (count * line_bytes)
    sets = 1 << (max(lines // _LEAST_WAYS, 1).bit_length() - 1)
    set_index = "P" if _LEAST_WAYS <= sets <= _MOST_FOR_IPOLY else "X"
    return {
        "-gpgpu_n_mem": count // per_channel,
        "-gpgpu_n_sub_partition_per_mchannel": per_channel,
        "-gpgpu_cache:dl2": (
            f"S:{sets}:{line_bytes}:{lines // sets},L:B:m:L:{set_index},A:192:4,32:0,32"
        ),
        "-gpgpu_memory_partition_indexing": 2 if count in (16, 32, _MOST_FOR_IPOLY) else 0,
    }


def _latencies(die: Part) -> Options:
    l2, l1 = _part(die, "l2_latency")["load_mean"], _part(die, "level_latency")["l1"]
    if l1 is None:
        raise NotSupportedError("`hierarchy` gave no latency for L1")
    return {"-gpgpu_l1_latency": round(l1), "-gpgpu_l2_rop_latency": round(l2 - l1)}


def _clocks(die: Part) -> Options:
    bandwidth = _part(die, "bandwidth")
    if "slice" not in bandwidth["paths"] or not bandwidth["memory_mhz"]:
        raise NotSupportedError("`bandwidth` gave no rate for a slice, or no memory clock")
    # A simulated slice returns one sector in a cycle.
    l2_mhz = 1e3 * bandwidth["paths"]["slice"]["gb_per_s"] / SECTOR_BYTES
    clocks = (bandwidth["sm_mhz"], l2_mhz, l2_mhz, bandwidth["memory_mhz"])
    return {"-gpgpu_clock_domains": ":".join(f"{mhz:.0f}" for mhz in clocks)}


_SUBJECTS: dict[str, Callable[[Part], Options]] = {
    "SMs": _sms,
    "slices": _slices,
    "latencies": _latencies,
    "clocks": _clocks,
}
