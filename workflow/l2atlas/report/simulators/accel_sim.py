"""The options of Accel-Sim's gpgpusim.config that follow from a die's description."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil

from l2atlas.errors import NotSupportedError
from l2atlas.report.simulators.die import Part
from l2atlas.sizes import SECTOR_BYTES

# These follow Accel-Sim's tuner and its configurations.
_SLICES_PER_CHANNEL = 2
_ASSUMED_WAYS = 16
_IPOLY_SETS = (16, 32, 64)  # Its IPOLY set index supports no others.
_MSHRS_BEFORE_HOPPER, _MSHRS_FROM_HOPPER = 192, 384
_POLICIES = {"lru": "L", "fifo": "F"}
_WIDEST_GDDR_BUS_BITS = 512


@dataclass(frozen=True)
class Settings:
    options: dict[str, str | int] = field(default_factory=dict)
    unset: dict[str, str] = field(default_factory=dict)  # Why a subject has no options.
    assumed: list[str] = field(default_factory=list)  # Where an option is not what was measured.


def settings_of(die: Part) -> Settings:
    settings = Settings()
    for subject, set_options in _SUBJECTS.items():
        try:
            set_options(die, settings)
        except NotSupportedError as reason:
            settings.unset[subject] = str(reason)
    return settings


def config_text(die: Part, settings: Settings) -> str:
    notes = [
        f"{die['gpu']['model']}, die {die['device']}, from l2atlas.",
        "Append this to the gpgpusim.config of a similar GPU.",
        *(f"Warning: {warning}" for warning in die["warnings"]),
        *(f"Assumed: {assumption}" for assumption in settings.assumed),
        *(f"Not set, {subject}: {reason}" for subject, reason in settings.unset.items()),
    ]
    lines = [f"# {' '.join(note.split())}" for note in notes]  # A newline would end the comment.
    lines += [f"{name} {value}" for name, value in settings.options.items()]
    return "\n".join(lines) + "\n"


def _part(die: Part, name: str) -> Part:
    if die[name] is None:
        raise NotSupportedError(die["absent"][name])
    return dict(die[name])


def _sms(die: Part, settings: Settings) -> None:
    """A simulated cluster has one port to the crossbar, so each SM is a cluster."""
    settings.options["-gpgpu_n_clusters"] = die["gpu"]["sms"]
    settings.options["-gpgpu_n_cores_per_cluster"] = 1


def _slices(die: Part, settings: Settings) -> None:
    slices = _part(die, "slices")
    if not slices["resolved"]:
        raise NotSupportedError("the map does not resolve them")
    # The simulator fails an assertion unless each partition has equally many channels.
    count, partitions = slices["count"], len(set(slices["partition"]))
    channels = partitions * ceil(count / _SLICES_PER_CHANNEL / partitions)
    if (simulated := channels * _SLICES_PER_CHANNEL) != count:
        settings.assumed.append(f"{simulated} slices for the measured {count}, to fill channels")
    settings.options["-gpgpu_n_mem"] = channels
    settings.options["-gpgpu_n_sub_partition_per_mchannel"] = _SLICES_PER_CHANNEL
    settings.options["-gpgpu_cache:dl2"] = _slice_cache(die, settings.assumed)


def _slice_cache(die: Part, assumed: list[str]) -> str:
    gpu, cache = die["gpu"], die["cache"]
    if cache:
        lines, ways, policy = cache["sets"] * cache["ways"], cache["ways"], cache["policy"]
    else:
        lines = gpu["l2_bytes"] // (die["slices"]["count"] * gpu["line_bytes"])
        ways, policy = _ASSUMED_WAYS, "lru"
        assumed.append(f"sets, ways and LRU, since {die['absent']['cache']}")
    # The simulator masks the set index, so any other count would leave sets unused.
    sets = 1 << (max(lines // ways, 1).bit_length() - 1)
    if cache and sets != cache["sets"]:
        assumed.append(f"{sets} sets of {lines // sets} ways for {cache['sets']} of {ways}")
    if policy not in _POLICIES:
        assumed.append(f"LRU for the measured {policy}")
    policies = f"{_POLICIES.get(policy, 'L')}:B:m:L:{'P' if sets in _IPOLY_SETS else 'X'}"
    mshrs = _MSHRS_FROM_HOPPER if float(gpu["compute_capability"]) >= 9 else _MSHRS_BEFORE_HOPPER
    return f"S:{sets}:{gpu['line_bytes']}:{lines // sets},{policies},A:{mshrs}:4,32:0,32"


def _latencies(die: Part, settings: Settings) -> None:
    l2, l1 = _part(die, "l2_latency")["load_mean"], _part(die, "level_latency")["l1"]
    if l1 is None:
        raise NotSupportedError("`hierarchy` gave no latency for L1")
    settings.options["-gpgpu_l1_latency"] = round(l1)
    settings.options["-gpgpu_l2_rop_latency"] = round(l2 - l1)


def _clocks(die: Part, settings: Settings) -> None:
    bandwidth = _part(die, "bandwidth")
    paths, memory_mhz = bandwidth["paths"], bandwidth["memory_mhz"]
    if "slice" not in paths or not paths.get("dram", {}).get("limit_gb_per_s"):
        raise NotSupportedError("`bandwidth` gave no rate for a slice, or none for the memory bus")
    # A simulated slice returns one sector in a cycle.
    l2_mhz = 1e3 * paths["slice"]["gb_per_s"] / SECTOR_BYTES
    # DRAM's limit is two transfers of the bus in each cycle, which gives the bus's width.
    bus_bits = round(8e3 * paths["dram"]["limit_gb_per_s"] / (2 * memory_mhz))
    # For GDDR, the simulator counts four transfers in a cycle.
    dram_mhz = memory_mhz / 2 if bus_bits <= _WIDEST_GDDR_BUS_BITS else memory_mhz
    clocks = (bandwidth["sm_mhz"], l2_mhz, l2_mhz, dram_mhz)
    settings.options["-gpgpu_clock_domains"] = ":".join(f"{mhz:.0f}" for mhz in clocks)


_SUBJECTS: dict[str, Callable[[Part, Settings], None]] = {
    "SMs": _sms,
    "slices": _slices,
    "latencies": _latencies,
    "clocks": _clocks,
}
