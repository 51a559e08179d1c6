"""What an observation says about itself. docs/data-format.md describes each field."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

FORMAT_VERSION = 1

# These names become parts of paths, and files arrive from other machines.
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    model: str
    die: str
    sms: int
    l2_bytes: int
    page_bytes: int
    compute_capability: str
    mig: bool = False
    display: bool = False


@dataclass(frozen=True)
class Provenance:
    experiment: str
    run: str
    repeat: int
    time: str  # ISO 8601, UTC, to the microsecond.
    device: DeviceInfo
    seed: int
    settings: dict[str, Any]
    software: dict[str, str] = field(default_factory=dict)
    kernels: dict[str, str] = field(default_factory=dict)
    sensors: dict[str, Mapping[str, int | float | None]] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    busy: bool = False
    final: bool = True  # False for a checkpoint of a probe that was still running.
    unsupported: str | None = None
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        for name in (self.experiment, self.run, self.device.name):
            if not re.fullmatch(NAME, name):
                raise ValueError(f"{name!r} is not a valid name")
        datetime.fromisoformat(self.time)

    @property
    def measured_at(self) -> datetime:
        return datetime.fromisoformat(self.time).astimezone(UTC)
