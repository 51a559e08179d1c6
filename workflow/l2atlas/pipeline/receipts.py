"""Receipts mirror the store: one exists exactly while the observation that it stands for does."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from l2atlas import files
from l2atlas.errors import InputError
from l2atlas.observations import catalog
from l2atlas.pipeline import index
from l2atlas.pipeline.soundness import sound_header


@dataclass(frozen=True)
class Order:
    """What a run wants of every GPU. It is plain data, so that a job can be handed it."""

    run: str
    probes: Mapping[str, Mapping[str, Any]]  # Experiment -> the request of its probe.
    repeats: Mapping[str, int]
    exclude: Sequence[str]

    def keys(self, device: str) -> list[catalog.Key]:
        return [
            catalog.Key(device, self.run, experiment, repeat)
            for experiment in self.probes
            for repeat in range(self.repeats[experiment])
        ]

    def remove_leftovers(self, device: str) -> None:
        """Of probes that were killed. Call it before any starts."""
        files.remove_leftovers(catalog.RAW / device / self.run)


class Stock:
    """The observations measured here, by what they say they are rather than where they lie."""

    def __init__(self) -> None:
        self._candidates: dict[str, dict[catalog.Key, list[Path]]] = {}

    def find(self, key: catalog.Key, order: Order) -> Path | None:
        """The newest sound observation, if it is final and has the settings and seed ordered."""
        headers = []
        for path in self._of(key.experiment).get(key, []):
            with suppress(InputError):  # The index names damaged files.
                headers.append(sound_header(path))
        kept = catalog.newest(h for h in headers if not catalog.is_excluded(h, order.exclude))
        if key not in kept:
            return None
        wanted = {**order.probes[key.experiment], "final": True}
        fits = all(getattr(kept[key].provenance, name) == value for name, value in wanted.items())
        return kept[key].path if fits else None

    def _of(self, experiment: str) -> dict[catalog.Key, list[Path]]:
        from l2atlas.observations import store

        if experiment not in self._candidates:
            found = self._candidates[experiment] = {}
            for path in index.candidates(experiment, shipped=False):
                if said := store.peek(path):
                    found.setdefault(catalog.Key.of(said), []).append(path)
        return self._candidates[experiment]


def write(receipt: Path, observation: Path) -> None:
    files.replace(receipt, os.fsencode(observation) + b"\n")


def reconcile(receipt: Path, observation: Path | None) -> None:
    """Restore a deleted receipt, or withdraw one that no observation backs."""
    if observation is None:
        receipt.unlink(missing_ok=True)
    elif not receipt.exists():
        write(receipt, observation)
        measured = observation.stat().st_mtime
        os.utime(receipt, (measured, measured))  # Nothing new has happened.
