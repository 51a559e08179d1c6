"""The fleet table: each die against others of its GPU model, and against its own previous run.

Latency in cycles moves with the clock, so only runs at equal SM clocks are compared. Dies of one
model differ in floor plan, so across dies it is the distribution over SMs that is compared.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import SHIPPED, Result, Rows
from l2atlas.experiments.map.model import MapModel
from l2atlas.models.slices.matching import match_slices
from l2atlas.models.statistics import rms

COLUMNS = (
    *("device", "run", "origin", "model", "sm_mhz", "load_mean"),
    *("model_dies", "model_shift_cycles", "model_rms_cycles"),
    *("previous_run", "previous_shift_cycles", "previous_rms_cycles", "note", "disturbed"),
)
CLOCK_TOLERANCE = 0.005  # Half of a 15 MHz step at 1.5 GHz.


@dataclass(frozen=True, eq=False)
class _Run:
    """The little that is kept of a map's model, so that a large fleet fits in memory."""

    path: Path
    device: str
    name: str
    origin: str
    time: str
    kind: tuple[str, int]  # GPU model and SM count.
    mhz: float
    per_sm: Floats  # Mean load latency of each SM, sorted.
    disturbed: bool


def fleet_rows(map_models: Iterable[Path]) -> Rows:
    runs = sorted(_read(map_models), key=lambda run: (run.device, run.time))
    rows = {
        run: {
            "device": run.device,
            "run": run.name,
            "origin": run.origin,
            "model": run.kind[0],
            "sm_mhz": round(run.mhz),
            "load_mean": _cycles(run.per_sm.mean()),
            "disturbed": run.disturbed,
        }
        for run in runs
    }
    notes: dict[_Run, list[str]] = {run: [] for run in runs}
    for peers in _at_equal_clocks(runs):
        newest = {run.device: run.per_sm for run in sorted(peers, key=lambda run: run.time)}
        typical = np.median(list(newest.values()), axis=0)
        for run in peers:
            rows[run]["model_dies"] = len(newest)
            if len(newest) > 1:
                rows[run]["model_shift_cycles"] = _cycles(np.mean(run.per_sm - typical))
                rows[run]["model_rms_cycles"] = _cycles(rms(run.per_sm - typical))
            else:
                notes[run].append("no other die of this model at this clock")
    for _, of_die in groupby(runs, key=lambda run: run.device):
        history: list[_Run] = []
        for run in of_die:
            if previous := next((r for r in reversed(history) if _comparable(r, run)), None):
                rows[run] |= _since(previous, run)
            elif history:
                notes[run].append("no earlier run at this clock")
            if not run.disturbed:
                history.append(run)
    ordered = sorted(runs, key=lambda run: (run.origin == SHIPPED, -_furthest(rows[run])))
    return [rows[run] | {"note": "; ".join(notes[run])} for run in ordered]


def _furthest(row: dict[str, Any]) -> float:
    """The report shows only the top of a long table, so the odd dies go there."""
    return float(max(row.get("model_rms_cycles", 0), row.get("previous_rms_cycles", 0)))


def _read(map_models: Iterable[Path]) -> Iterator[_Run]:
    for path in map_models:
        result = Result.load(path)
        if mhz := result.findings.value("sm_clock"):
            per_sm = np.sort(np.mean(MapModel.of(result).cycles["load"], axis=1))
            kind = result.gpu["model"], len(per_sm)
            whose = result.device, result.run, result.origin, result.time
            yield _Run(path, *whose, kind, mhz, per_sm, bool(result.disturbed))


def _comparable(first: _Run, second: _Run) -> bool:
    return first.kind == second.kind and abs(first.mhz / second.mhz - 1) <= CLOCK_TOLERANCE


def _at_equal_clocks(runs: Sequence[_Run]) -> list[list[_Run]]:
    groups: list[list[_Run]] = []
    for run in sorted(runs, key=lambda run: (run.kind, run.mhz)):
        if not groups or not _comparable(groups[-1][0], run):
            groups.append([])
        groups[-1].append(run)
    return groups


def _since(previous: _Run, run: _Run) -> dict[str, Any]:
    """Slice by slice, since two runs need not probe the same pages or meet every slice."""
    before, after = (MapModel.of(Result.load(r.path)).cycles["load"].T for r in (previous, run))
    # A shift of the whole map is a finding, and must not pair the wrong slices.
    matching = match_slices(before - before.mean(), after - after.mean())
    change = after[matching.second] - before[matching.first]
    return {
        "previous_run": previous.name,
        "previous_shift_cycles": _cycles(change.mean()),
        "previous_rms_cycles": _cycles(rms(change)),
    }


def _cycles(value: Any) -> float:
    return round(float(value), 3)
