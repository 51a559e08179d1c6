"""List where each die is. The inventory names hosts and UUIDs, so it is never packed."""

from pathlib import Path

from l2atlas.pipeline.state import hosts
from l2atlas.report.tables import write_csv


def inventory(table: Path) -> None:
    rows = [
        {"device": device, "host": name} | entry
        for name, host in hosts.read_all().items()
        for device, entry in host.gpus.items()
    ]
    write_csv(table, rows, ("device", "die", "host", "pci", "uuid", "model"))
