"""Which GPUs each host has. A roster names hosts and UUIDs, so it is never packed."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from l2atlas import files
from l2atlas.gpu.devices import Device, pci_address

HOSTS = Path("results/inventory/hosts")


@dataclass(frozen=True)
class Roster:
    """The GPUs of one host."""

    gpus: dict[str, dict[str, str]] = field(default_factory=dict)  # By device name.
    # How many the node should have. None until a campaign has had the whole node.
    expected: int | None = None

    @property
    def is_whole(self) -> bool:
        return self.expected is not None and len(self.gpus) >= max(self.expected, 1)


def read(host: str) -> Roster:
    try:
        return Roster(**json.loads((HOSTS / f"{host}.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return Roster()


def record_node(host: str, devices: Iterable[Device], expected: int) -> Roster:
    """All of a node's GPUs: those that have left it are forgotten."""
    return _save(host, Roster(_entries(devices), expected))


def record_some(host: str, devices: Iterable[Device]) -> None:
    known = read(host)
    _save(host, Roster(known.gpus | _entries(devices), known.expected))


def _entries(devices: Iterable[Device]) -> dict[str, dict[str, str]]:
    return {
        d.name: {"die": d.die, "pci": pci_address(d), "uuid": d.nvml_uuid, "model": d.model}
        for d in devices
    }


def _save(host: str, roster: Roster) -> Roster:
    if roster != read(host):  # A newer file would rebuild the tables.
        files.replace(HOSTS / f"{host}.json", json.dumps(asdict(roster), indent=1))
    return roster
