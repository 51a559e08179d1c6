"""Measurements that were started and gave no observation. The coverage table lists them.

The record is written before a probe starts and removed when it has finished, so that even a kill
leaves one.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from l2atlas import files
from l2atlas.errors import BusyError
from l2atlas.observations.catalog import Key

FOLDER = Path("results/attempts")

Outcome = Literal["unfinished", "failed", "busy"]


class Attempt(BaseModel):
    key: Key
    outcome: Outcome
    time: AwareDatetime


def record(key: Key, outcome: Outcome) -> None:
    attempt = Attempt(key=key, outcome=outcome, time=datetime.now(UTC))
    files.replace(_path_of(key), attempt.model_dump_json())


def read_all() -> dict[Key, Attempt]:
    found = {}
    for path in sorted(FOLDER.glob("*.json")):
        with suppress(FileNotFoundError, ValidationError):  # Its probe may just have finished.
            attempt = Attempt.model_validate_json(path.read_bytes())
            found[attempt.key] = attempt
    return found


@contextmanager
def attempting(key: Key) -> Iterator[None]:
    record(key, "unfinished")
    try:
        yield
    except Exception as error:
        with suppress(OSError):  # The disk may be what failed.
            record(key, "busy" if isinstance(error, BusyError) else "failed")
        raise
    _path_of(key).unlink(missing_ok=True)


def _path_of(key: Key) -> Path:
    return FOLDER / "{}.{}.{}.{}.json".format(*astuple(key))
