"""What an invocation says after its last job."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from l2atlas.errors import DamagedFileError, InputError
from l2atlas.experiments import NAMES, sources
from l2atlas.experiments.findings import Result, Rows, run_name
from l2atlas.observations import catalog
from l2atlas.pipeline import layout
from l2atlas.pipeline.plan import WorkPlan
from l2atlas.progress import say
from l2atlas.report.claims import CLAIM_COLUMNS, tallies


def sum_up(plan: WorkPlan) -> None:
    """Raises an InputError if the analysis of any die has failed."""
    _say_what_was_measured(plan)
    # After --until and the like, the targets may not exist.
    outputs = set() if plan.invocation.is_cut_short else plan.invocation.outputs
    for name in NAMES:
        if name in plan.invocation.targets and layout.tables(name) in outputs:
            say(f"{name}: see {layout.figures(name)} and {layout.tables(name)}")
    if layout.CLAIMS in outputs:
        for group, counts in tallies(_rows(layout.CLAIMS, CLAIM_COLUMNS)).items():
            verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
            say(f"the paper's claims on {group}: {verdicts}")
        say(f"each die's verdicts are in {layout.CLAIMS}")
    if layout.FLEET in outputs:
        for card in _rows(layout.FLEET, ("device", "run", "status", "reason")):
            if card["status"] != "ok":
                say(f"{run_name(card['device'], card['run'])}: {card['status']}: {card['reason']}")
    if layout.PAGE in outputs:
        say(f"the report is {Path(layout.PAGE).resolve()}")
    _require_analysed(plan, sorted(path for path in outputs if path.startswith(layout.MODELS)))


def _say_what_was_measured(plan: WorkPlan) -> None:
    before = {header.checksum for header in plan.stored_at_start.sound}
    now = plan.list_stored() if plan.due else plan.stored
    measured = defaultdict(set)
    for header in now.sound:
        if header.checksum not in before:
            measured[header.provenance.device.name].add(header.provenance.experiment)
    for device, experiments in sorted(measured.items()):
        say(f"measured on {device}: {', '.join(sorted(experiments))}")
    if not measured:
        say(f"measured nothing{_age_of_data(plan)}")


def _age_of_data(plan: WorkPlan) -> str:
    """For the user's observations that the targets read, or else for the shipped ones."""
    read = sources(*plan.invocation.targets.intersection(NAMES) or plan.included)
    used = [header for key, header in plan.stored.newest.items() if key.experiment in read]
    users = [header for header in used if not catalog.is_shipped(header.path)]
    times = [header.provenance.measured_at for header in users or used]
    if not times:
        return ""
    oldest, newest = (f"{time:%Y-%m-%d} ({_days_ago(time)})" for time in (min(times), max(times)))
    span = oldest if oldest == newest else f"{oldest} to {newest}"
    return f"; {'your' if users else 'the shipped'} observations are from {span}"


def _days_ago(time: datetime) -> str:
    days = (datetime.now(UTC).date() - time.date()).days
    return {0: "today", 1: "yesterday"}.get(days, f"{days} days ago")


def _require_analysed(plan: WorkPlan, models: list[str]) -> None:
    results = (Result.load(Path(path), bulk=False) for path in models)
    # The batch of shipped dies may hold some that `exclude` hides.
    failed = [r for r in results if r.failed and (r.device, r.run) in plan.dies(r.experiment)]
    for result in failed:
        say(f"{result.experiment} of {result.label}: {result.status}")
    if failed:
        raise InputError(
            "not everything was analysed; the results cover the rest. "
            "Measure those dies again, or name them in the config key `exclude`."
        )


def _rows(path: str, columns: Sequence[str]) -> Rows:
    with Path(path).open(encoding="utf-8", errors="replace", newline="") as file:
        rows = list(csv.DictReader(file))
    if any(row.get(column) is None for row in rows for column in columns):
        raise DamagedFileError(Path(path))
    return rows
