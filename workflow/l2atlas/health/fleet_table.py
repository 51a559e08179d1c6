"""The fleet table: each map against others of its GPU model, and against its die's earlier runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from l2atlas.arrays import Floats
from l2atlas.experiments.findings import SHIPPED, Result, Rows
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.health.cards import Card, card_from_result
from l2atlas.health.judging import WORST_FIRST, judge
from l2atlas.health.ranges import FIGURES
from l2atlas.health.references import read_references
from l2atlas.models.identity.changes import pair_slices
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.statistics import rms

COLUMNS = (
    *("device", "run", "origin", "model", "sm_mhz", "load_mean"),
    *("model_dies", "model_shift_cycles", "model_rms_cycles"),
    *("previous_run", "previous_shift_cycles", "previous_rms_cycles", "note", "disturbed"),
    *("status", "reason"),
    *(name for name in FIGURES if name not in ("sm_mhz", "load_mean")),
)
_CLOCK_TOLERANCE = 0.005  # Half of a 15 MHz step at 1.5 GHz.
_BANDWIDTHS = ("bandwidth_l2", "bandwidth_dram")


@dataclass(frozen=True)
class _Run:
    name: str
    origin: str
    card: Card
    fingerprint: Fingerprint

    def is_like(self, other: "_Run") -> bool:
        """Latency in cycles moves with the clock, so the figures compare only equal clocks."""
        clocks = self.card.figures["sm_mhz"] / other.card.figures["sm_mhz"]
        same_sms = np.array_equal(self.fingerprint.sms, other.fingerprint.sms)
        return (
            self.card.model == other.card.model and same_sms and abs(clocks - 1) <= _CLOCK_TOLERANCE
        )


def fleet_rows(map_models: Iterable[Path], bandwidth_models: Iterable[Path] = ()) -> Rows:
    """The worst cards come first. A die's baseline is its first undisturbed run."""
    runs = sorted(_read(map_models, bandwidth_models), key=lambda run: run.card.time)
    newest = {run.card.device: run for run in runs if not run.card.disturbed}
    references = read_references() | {device: run.card for device, run in newest.items()}
    rows = []
    for of_die in grouped(runs, lambda run: run.card.device).values():
        earlier: list[_Run] = []
        for run in of_die:
            verdict = judge(run.card, references.values(), [first.card for first in earlier[:1]])
            row: dict[str, Any] = {"device": run.card.device, "run": run.name, "origin": run.origin}
            row |= {"model": run.card.model, "disturbed": bool(run.card.disturbed)}
            row |= {name: round(value, 3) for name, value in run.card.figures.items()}
            row |= {"sm_mhz": round(run.card.figures["sm_mhz"])}
            row |= {"status": verdict.status, "reason": verdict.reason}
            peers = (newest | {run.card.device: run}).values()
            rows.append(row | _distances(run, [p for p in peers if p.is_like(run)], earlier))
            if not run.card.disturbed:
                earlier.append(run)
    return sorted(rows, key=_worst_first)


def _worst_first(row: dict[str, Any]) -> tuple[int, bool, float]:
    distance = max(row.get("model_rms_cycles", 0), row.get("previous_rms_cycles", 0))
    return WORST_FIRST.index(row["status"]), row["origin"] == SHIPPED, -distance


def _read(map_models: Iterable[Path], bandwidth_models: Iterable[Path]) -> Iterator[_Run]:
    rates = {
        result.name: {name: rate for name in _BANDWIDTHS if (rate := result.findings.value(name))}
        for result in (Result.load(path, bulk=False) for path in bandwidth_models)
        if not result.disturbed
    }
    for result in map(Result.load, map_models):
        card = None if result.unsupported else card_from_result(result)
        if card and card.fingerprint:
            figures = card.figures | rates.get(result.name, {})
            yield _Run(result.run, result.origin, replace(card, figures=figures), card.fingerprint)


def _distances(run: _Run, peers: list[_Run], earlier: list[_Run]) -> dict[str, Any]:
    """Dies of one model differ in floor plan, so between dies the SMs' means are sorted."""
    row: dict[str, Any] = {"model_dies": len(peers)}
    notes = []
    if len(peers) > 1:
        typical = np.median([np.sort(peer.fingerprint.sm_means()) for peer in peers], axis=0)
        row |= _shift_and_rms("model", np.sort(run.fingerprint.sm_means()) - typical)
    else:
        notes.append("no other die of this model has these SMs and this clock")
    if previous := next((before for before in reversed(earlier) if before.is_like(run)), None):
        first, second = previous.fingerprint.latency.T, run.fingerprint.latency.T
        rows, columns = pair_slices([first], [second], tolerance=np.inf)
        row |= {"previous_run": previous.name}
        row |= _shift_and_rms("previous", second[columns] - first[rows])
    elif earlier:
        notes.append("no earlier run has these SMs and this clock")
    return row | {"note": "; ".join(notes)}


def _shift_and_rms(prefix: str, change: Floats) -> dict[str, float]:
    return {
        f"{prefix}_shift_cycles": round(float(change.mean()), 3),
        f"{prefix}_rms_cycles": round(rms(change), 3),
    }
