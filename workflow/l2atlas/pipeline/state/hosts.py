"""Which GPUs each host has. These records name hosts and UUIDs, so they are never packed."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from l2atlas import files
from l2atlas.gpu.devices import Device, pci_address

FOLDER = Path("results/inventory/hosts")


@dataclass(frozen=True)
class Host:
    gpus: dict[str, dict[str, str]] = field(default_factory=dict)  # By device name.
    # How many the node should have. None until a campaign has had the whole node.
    expected: int | None = None

    @property
    def fault(self) -> str | None:
        """Why some of a node's GPUs may be unknown."""
        if self.expected is None:
            return "no job has listed its GPUs"
        if len(self.gpus) < max(self.expected, 1):
            return f"its job saw {len(self.gpus)} GPUs, and Slurm lists {self.expected}"
        return None


def read(name: str) -> Host:
    try:
        return Host(**json.loads((FOLDER / f"{name}.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return Host()


def record(name: str, devices: Iterable[Device], expected: int | None = None) -> Host:
    """With `expected`, these are all of a node's GPUs, and any that has left is forgotten."""
    before = read(name)
    seen = {
        d.name: {"die": d.die, "pci": pci_address(d), "uuid": d.nvml_uuid, "model": d.model}
        for d in devices
    }
    host = Host(before.gpus | seen, before.expected) if expected is None else Host(seen, expected)
    if host != before:
        files.replace(FOLDER / f"{name}.json", json.dumps(asdict(host), indent=1))
    return host


def read_all() -> dict[str, Host]:
    return {path.stem: read(path.stem) for path in sorted(FOLDER.glob("*.json"))}
