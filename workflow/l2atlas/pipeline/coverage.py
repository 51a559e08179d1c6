"""The coverage table: which GPUs were measured, and which were due and were not.

It goes into the report and the artifact, so it names no host.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Rows
from l2atlas.observations import catalog
from l2atlas.pipeline import attempts, rosters

COLUMNS = ("device", "run", "origin", "status", "measured", "missing", "note")

Die = tuple[str, str]  # Device and run.

_NOT_RUN = "no job has measured it"
_NOTES = {
    "busy": "another process was computing on it",
    "failed": "a probe failed; results/logs says why",
    "unfinished": "its job was stopped, or is still running",
}


def coverage_rows(
    stored: Mapping[str, Mapping[Die, Sequence[str]]], run: str, nodes: Sequence[str]
) -> Rows:
    """`stored` has the files of each die, for every experiment that counts."""
    missing: dict[Die, dict[str, str]] = {}  # Die -> experiment -> why.
    known = [rosters.read(node) for node in nodes]
    for die in ((device, run) for roster in known for device in roster.gpus):
        missing[die] = {name: _NOT_RUN for name, dies in stored.items() if die not in dies}
    for key, outcome in attempts.read_all().items():
        if key.experiment in stored:
            missing.setdefault((key.device, key.run), {})[key.experiment] = _NOTES[outcome]

    dies = sorted({*missing, *(die for dies in stored.values() for die in dies)})
    rows = [_row(die, stored, missing.get(die, {})) for die in dies]
    rows += _unseen_gpus(known, run, list(stored))
    return sorted(rows, key=lambda row: (row["status"] == "measured", row["origin"] == SHIPPED))


def _row(
    die: Die, stored: Mapping[str, Mapping[Die, Sequence[str]]], missing: Mapping[str, str]
) -> dict[str, Any]:
    used = [Path(path) for dies in stored.values() for path in dies.get(die, [])]
    shipped = not missing and all(map(catalog.is_shipped, used))
    notes = set(missing.values())
    return {
        "device": die[0],
        "run": die[1],
        "origin": SHIPPED if shipped else MEASURED_HERE,
        "status": "busy" if _NOTES["busy"] in notes else "failed" if notes else "measured",
        "measured": " ".join(e for e, dies in stored.items() if die in dies and e not in missing),
        "missing": " ".join(experiment for experiment in stored if experiment in missing),
        "note": "; ".join(sorted(notes)),
    }


def _unseen_gpus(
    known: Sequence[rosters.Roster], run: str, experiments: Sequence[str]
) -> Iterator[dict[str, Any]]:
    for position, roster in enumerate(known, start=1):
        if not roster.is_whole:
            cause = (
                "no job has listed its GPUs"
                if roster.expected is None
                else f"its job saw {len(roster.gpus)} GPUs, and Slurm lists {roster.expected}"
            )
            yield _row(("unknown", run), {}, {"": f"node {position} of `nodes`: {cause}"}) | {
                "missing": " ".join(experiments)
            }
