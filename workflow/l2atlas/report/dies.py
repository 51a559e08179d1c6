"""The report's line for each die: what it is, what was measured on it, and its status."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from l2atlas.errors import DamagedFileError
from l2atlas.experiments.findings import ALL, SHIPPED, Result
from l2atlas.experiments.shared.compared_dies import grouped

_WORST_FIRST = ("critical", "warning", "unknown", "ok", "")


@dataclass(frozen=True)
class Die:
    name: str
    origin: str
    results: list[Result]
    status: str  # That of its worst map in fleet.csv. Empty if it has no map.
    reason: str
    run: str  # Of that map.
    unfinished: list[dict[str, str]]  # Its rows of coverage.csv that are not fully measured.


def die_lines(results: Sequence[Result], tables: Path) -> list[Die]:
    """The user's first, and among them the worst first."""
    measured = grouped((run for run in results if run.device != ALL), lambda run: run.device)
    coverage, fleet = (_by_device(tables / f"{name}.csv") for name in ("coverage", "fleet"))
    dies = []
    for name in measured | coverage:
        runs, covered = measured.get(name, []), coverage.get(name, [])
        worst = fleet.get(name, [{}])[0]  # fleet.csv has the worst maps first.
        dies.append(
            Die(
                name,
                origin=runs[0].origin if runs else covered[0]["origin"],
                results=runs,
                status=worst.get("status", ""),
                reason=worst.get("reason", ""),
                run=worst.get("run", ""),
                unfinished=[row for row in covered if row["status"] != "measured"],
            )
        )
    return sorted(dies, key=lambda die: (die.origin == SHIPPED, _WORST_FIRST.index(die.status)))


def _by_device(path: Path) -> dict[str, list[dict[str, str]]]:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(reader := csv.DictReader(file))
            if not reader.fieldnames or any(None in row.values() for row in rows):
                raise DamagedFileError(path)  # It was cut short.
        return grouped(rows, lambda row: row["device"])
    except (KeyError, ValueError, csv.Error) as error:
        raise DamagedFileError(path) from error
