"""The coverage table: which GPUs were measured, and which were due and were not.

It goes into the report and the artifact, so it names no host.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Rows
from l2atlas.observations import catalog
from l2atlas.observations.catalog import Key
from l2atlas.observations.store import Header
from l2atlas.pipeline.state import attempts, hosts
from l2atlas.pipeline.state.stored import Die

COLUMNS = ("device", "run", "origin", "status", "measured", "missing", "note")

_NOT_RUN = "no job has measured it"
_NOTES = {
    "busy": "another process was computing on it",
    "failed": "a probe failed; results/logs says why",
    "unfinished": "its job was stopped, or is still running",
}


def coverage_rows(
    used: Sequence[Header], experiments: Sequence[str], run: str, nodes: Sequence[str]
) -> Rows:
    """`used` has the observations that the results are made from."""
    observed: dict[Die, dict[str, Header]] = defaultdict(dict)
    for header in used:
        key = Key.of(header.provenance)
        observed[key.device, key.run][key.experiment] = header

    missing: dict[Die, dict[str, str]] = defaultdict(dict)  # Die -> experiment -> note.
    known = [hosts.read(node) for node in nodes]
    for die in ((device, run) for host in known for device in host.gpus):
        missing[die] = {name: _NOT_RUN for name in experiments if name not in observed[die]}
    for attempt in _failed_attempts(used):
        die, name = (attempt.key.device, attempt.key.run), attempt.key.experiment
        if name in experiments:
            missing[die][name] = _NOTES[attempt.outcome]

    dies = sorted({*observed, *missing})
    rows = [_row(die, experiments, observed[die], missing[die]) for die in dies]
    for position, host in enumerate(known, start=1):
        if host.fault:
            note = f"node {position} of `nodes`: {host.fault}"
            rows.append(_row(("unknown", run), experiments, {}, dict.fromkeys(experiments, note)))
    return sorted(rows, key=lambda row: (row["status"] == "measured", row["origin"] == SHIPPED))


def _failed_attempts(used: Iterable[Header]) -> list[attempts.Attempt]:
    """A probe that was killed just after it saved its observation has not failed."""
    saved = {Key.of(h.provenance): h.provenance.measured_at for h in used if h.provenance.final}
    return [
        attempt
        for key, attempt in attempts.read_all().items()
        if key not in saved or saved[key] < attempt.time
    ]


def _row(
    die: Die, experiments: Sequence[str], observed: Mapping[str, Header], missing: Mapping[str, str]
) -> dict[str, Any]:
    shipped = not missing and all(catalog.is_shipped(header.path) for header in observed.values())
    notes = sorted(set(missing.values()))
    if earlier := [name for name in missing if name in observed]:
        notes.append(f"the results use earlier observations of {', '.join(earlier)}")
    return {
        "device": die[0],
        "run": die[1],
        "origin": SHIPPED if shipped else MEASURED_HERE,
        "status": "busy" if _NOTES["busy"] in notes else "failed" if notes else "measured",
        "measured": " ".join(e for e in experiments if e in observed and e not in missing),
        "missing": " ".join(e for e in experiments if e in missing),
        "note": "; ".join(notes),
    }
