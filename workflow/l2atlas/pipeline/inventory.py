"""Job: list where each die is. The inventory names hosts and UUIDs, so it is never packed."""

import argparse
from pathlib import Path

from l2atlas.errors import exit_on_failure
from l2atlas.pipeline import rosters
from l2atlas.report.tables import write_csv

COLUMNS = ("device", "die", "host", "pci", "uuid", "model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    rows = [
        {"device": device, "host": path.stem} | entry
        for path in sorted(rosters.HOSTS.glob("*.json"))
        for device, entry in rosters.read(path.stem).gpus.items()
    ]
    write_csv(parser.parse_args().output, rows, COLUMNS)


if __name__ == "__main__":
    with exit_on_failure():
        main()
