"""What is known of a card at one time, from a map just measured, a saved one or a model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from l2atlas.arrays import Columns, Ints
from l2atlas.errors import InputError
from l2atlas.experiments.findings import Result
from l2atlas.experiments.map.model import MapModel
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.observations import store
from l2atlas.observations.maps import turn_mhz
from l2atlas.observations.provenance import Provenance
from l2atlas.readers.files import read_map

Figures = dict[str, float]  # Named as the columns of the fleet table.

_SHARED = "a display or another process used the GPU while it was measured"


@dataclass(frozen=True)
class Card:
    """A table from another tool gives no model, die id or time."""

    device: str
    model: str = ""
    die: str = ""
    time: str = ""
    figures: Figures = field(default_factory=dict)
    fingerprint: Fingerprint | None = None
    disturbed: str | None = None  # Why its figures cannot be trusted.
    gpcs: Ints | None = None  # For each SM of the fingerprint.


def read_baselines(paths: Iterable[Path]) -> list[Card]:
    """A folder stands for the Parquet files in it."""
    cards: list[Card] = []
    for path in paths:
        found = sorted(path.glob("*.parquet")) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no baseline; save one with `l2atlas map --out`")
        cards += map(card_from_file, found)
    return cards


def card_from_file(path: Path) -> Card:
    die = reduce_to_slices(read_map(path))
    if not store.is_observation(path):
        return _card_from_slices(path.name, die, {})
    observation = store.read(path)
    return card_from_map(observation.provenance, observation.columns, die)


def card_from_map(provenance: Provenance, columns: Columns, die: SliceMap) -> Card:
    device = provenance.device
    figures = {"l2_bytes": device.l2_bytes, "sm_mhz": float(np.nanmedian(turn_mhz(columns)))}
    return replace(
        _card_from_slices(device.name, die, figures, provenance.busy),
        model=device.model,
        die=device.die,
        time=provenance.time,
    )


def _card_from_slices(device: str, die: SliceMap, figures: Figures, busy: bool = False) -> Card:
    if busy:
        return Card(device, disturbed=_SHARED)
    try:
        fingerprint = Fingerprint.of(die)
    except InputError as error:
        return Card(device, disturbed=str(error))
    if die.slices.partitions:
        figures = figures | {"partitions": die.slices.partitions.count}
    return Card(device, figures=figures | _figures_of(fingerprint), fingerprint=fingerprint)


def card_from_result(result: Result) -> Card:
    """From a result of the experiment `map`."""
    value, saved = result.findings.value, MapModel.of(result)
    resolved = bool(value("slices_resolved"))
    fingerprint = Fingerprint(saved.sms, saved.cycles, saved.lines or 0, saved.noise or 0, resolved)
    stated = {
        "l2_bytes": result.gpu["l2_bytes"],
        "sm_mhz": value("sm_clock"),
        "partitions": value("partitions"),
    }
    figures = {name: figure for name, figure in stated.items() if figure}
    unresolved = None if value("slices") else "the map's slices are unresolved"
    return Card(
        result.device,
        result.gpu["model"],
        result.gpu["die"],
        result.time,
        figures=figures | _figures_of(fingerprint),
        fingerprint=fingerprint,
        disturbed=_SHARED if result.disturbed else unresolved,
    )


def _figures_of(fingerprint: Fingerprint) -> Figures:
    figures: Figures = {"sms": len(fingerprint.sms), "slices": fingerprint.slices}
    if (loads := fingerprint.cycles.get("load")) is not None:
        figures["load_mean"] = float(loads.mean())
        figures["slowest_slice_cycles"] = float(loads.mean(axis=0).max())
        figures["slowest_sm_cycles"] = float(loads.mean(axis=1).max())
    return figures
