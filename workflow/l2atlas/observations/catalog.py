"""Which observation files exist, and which of them count."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Self

from l2atlas import paths
from l2atlas.observations.provenance import Provenance

if TYPE_CHECKING:
    from l2atlas.observations.store import Header

RAW = Path("results/raw")

_CLOCK_SKEW = timedelta(minutes=1)  # Two hosts may disagree by this much.


@dataclass(frozen=True, order=True)
class Key:
    """What an observation is of. The newest one with each key is used."""

    device: str
    run: str
    experiment: str
    repeat: int

    @classmethod
    def of(cls, provenance: Provenance) -> Self:
        return cls(provenance.device.name, provenance.run, provenance.experiment, provenance.repeat)


def is_shipped(path: Path) -> bool:
    return path.is_relative_to(RAW / "shipped") or path.resolve().is_relative_to(paths.SHIPPED)


def parquet_files(folder: Path) -> list[Path]:
    """Hidden files are skipped: they are copies in progress, or a Mac's metadata."""
    found, seen = [], set()
    for parent, folders, _ in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # Links may form a cycle.
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        found += [path for path in Path(parent).glob("[!.]*.parquet") if path.is_file()]
    return sorted(found)


def list_files(shipped: bool) -> list[Path]:
    """Every Parquet file in the working folder's store, and the shipped ones if wanted."""
    found = parquet_files(RAW)
    if not shipped:
        return [path for path in found if not is_shipped(path)]
    return found if (RAW / "shipped").is_dir() else sorted(found + parquet_files(paths.SHIPPED))


def is_excluded(header: "Header", patterns: Sequence[str]) -> bool:
    device, run = header.provenance.device, header.provenance.run
    locations = (header.path, RAW / header.standard_path)
    return any(matches(patterns, path, device.name, device.die, run) for path in locations)


def matches(patterns: Sequence[str], path: Path, device: str, die: str, run: str) -> bool:
    names = (device, die, f"{device}/{run}", path.name, str(path))
    return any(
        fnmatchcase(str(path), f"*/{pattern}") or any(fnmatchcase(name, pattern) for name in names)
        for pattern in patterns
    )


def is_in_the_future(time: datetime) -> bool:
    return time > datetime.now(UTC) + _CLOCK_SKEW


def newest(headers: Iterable["Header"]) -> dict[Key, "Header"]:
    """One observation for each key.

    A file is identified by its metadata, so its folder and any copies do not matter. If the user
    has measured an experiment on a shipped die, all the shipped repeats of it are dropped.
    """
    headers = list(headers)
    shipped = {header.checksum for header in headers if is_shipped(header.path)}
    unique = [h for h in headers if is_shipped(h.path) or h.checksum not in shipped]
    measured_here = {_first_repeat(h) for h in unique if not is_shipped(h.path)}
    chosen = {}
    for header in sorted(unique, key=_oldest_first):
        if not (is_shipped(header.path) and _first_repeat(header) in measured_here):
            chosen[Key.of(header.provenance)] = header
    return dict(sorted(chosen.items()))


def _oldest_first(header: "Header") -> tuple[bool, datetime, str, Path]:
    """A date in the future is wrong, and counts as the oldest."""
    time = header.provenance.measured_at
    return not is_in_the_future(time), time, header.checksum, header.path


def _first_repeat(header: "Header") -> Key:
    return replace(Key.of(header.provenance), repeat=0)
