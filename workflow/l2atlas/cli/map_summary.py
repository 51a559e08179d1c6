"""A map's summary in words."""

from collections.abc import Iterator
from typing import Any


def describe_map(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Map", f"{found['sms']} SMs x {found['lines']} lines x {found['launches']} launches"
    if found["cells_set_aside"] or found["lines_set_aside"]:
        outliers = "{cells_set_aside} readings and {lines_set_aside} lines, as outliers"
        yield "Set aside", outliers.format(**found)
    status = found["slices_status"].replace("_", " ")
    yield "Slices", f"{found['slices']}, {status} ({found['slices_reason']})"
    sizes = " + ".join(map(str, found["partitions"]))
    yield "Partitions", f"{sizes} SMs" if sizes else "unknown without atomics"
    if found["load_mean"] is not None:
        loads = "{load_min:.1f} to {load_max:.1f} cycles, mean {load_mean:.1f}"
        yield "Loads", loads.format(**found)
        yield "Per-SM mean", "{sm_mean_min:.1f} to {sm_mean_max:.1f} cycles".format(**found)
    atomics = {side: found[f"atomic_{side}"] for side in ("near", "far")}
    if known := [f"{cycles:.1f} cycles {side}" for side, cycles in atomics.items() if cycles]:
        yield "Atomics", ", ".join(known)
    if found["noise_per_sm"] is not None:
        yield "Noise", f"{found['noise_per_sm']:.4f} cycles per SM mean, launch to launch"
    for label, key in (("R² by slice", "r2"), ("R² by address", "r2_per_address")):
        if None not in found[key]:
            additive, *more = (f"{score:.4f}" for score in found[key])
            yield label, f"additive {additive}; with rank-1 terms {', '.join(more)} (held out)"
