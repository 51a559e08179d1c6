"""Receipts mirror the store: one exists exactly while the observation that it stands for does."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from l2atlas import files
from l2atlas.errors import InputError
from l2atlas.observations import catalog, store


def write(receipt: Path, observation: Path) -> None:
    files.replace(receipt, f"{observation}\n")


def reconcile(
    receipt: Path, device: str, wanted: Mapping[str, Any], exclude: Sequence[str]
) -> None:
    """Restore a deleted receipt, or withdraw one if no observation has the `wanted` provenance."""
    headers = []
    folder = catalog.RAW / device / wanted["run"]
    for path in folder.glob(f"{wanted['experiment']}.{wanted['repeat']}.*.parquet"):
        with suppress(InputError):  # The index names damaged files.
            headers.append(store.read_header(path))
    kept = catalog.newest(h for h in headers if not catalog.is_excluded(h, exclude))
    header = kept.get(catalog.Key(device, wanted["run"], wanted["experiment"], wanted["repeat"]))
    if (
        header is None
        or not header.provenance.final
        or any(getattr(header.provenance, field) != value for field, value in wanted.items())
    ):
        receipt.unlink(missing_ok=True)
    elif not receipt.exists():
        write(receipt, header.path)
        measured = header.path.stat().st_mtime
        os.utime(receipt, (measured, measured))  # Nothing new has happened.
