"""`l2atlas devices`."""

from collections.abc import Iterator
from typing import Any

import typer

from l2atlas.cli.output import JsonFlag, show
from l2atlas.sizes import MIB


def command(as_json: JsonFlag = False) -> None:
    """List the GPUs, and say what would stop or disturb a measurement.

    Exits with 1 if no GPU can be measured now.
    """
    from l2atlas.gpu.devices import pci_address
    from l2atlas.gpu.diagnosis import check_device, check_host

    devices, general = check_host()
    rows = []
    for device in devices:
        problems = list(check_device(device, can_compile=not general))
        rows.append(
            {
                "index": device.index,
                "name": device.name,
                "model": device.model,
                "die": device.die,
                "pci": pci_address(device),
                "sms": device.sms,
                "l2_bytes": device.l2_bytes,
                "compute_capability": "{}.{}".format(*device.compute_capability),
                "ready": all(problem.effect != "stops" for problem in general + problems),
                "problems": problems,
            }
        )
    ready = any(row["ready"] for row in rows)
    show({"ready": ready, "devices": rows, "problems": general}, _describe, as_json)
    raise typer.Exit(0 if ready else 1)


def _describe(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for gpu in found["devices"]:
        state = "ready" if gpu["ready"] else "not ready"
        size = f"{gpu['sms']} SMs, {gpu['l2_bytes'] / MIB:g} MiB L2"
        yield f"GPU {gpu['index']}", f"{gpu['name']} ({gpu['model']}, {size}): {state}"
        yield from ((f"  {p['effect']}", p["message"]) for p in gpu["problems"])
    yield from (("Cannot measure", problem["message"]) for problem in found["problems"])
