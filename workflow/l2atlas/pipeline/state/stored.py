"""The list of observations: which stored files are sound, and which of those count."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from l2atlas.errors import InputError
from l2atlas.experiments import NAMES, describe
from l2atlas.observations import catalog, store
from l2atlas.observations.catalog import Key

Die = tuple[str, str]  # Device and run.

_STANDARD_NAME = re.compile(r"(\w+)\.(\d+)\.(\d{8}T\d{6}Z)-[0-9a-f]{12}\.parquet")


def sound_header(path: Path) -> store.Header:
    """Raises an InputError that names the file, unless the workflow can use it."""
    name = str(path).removeprefix(str(Path.cwd()))
    if odd := re.search(r"[{}<>\x00-\x1f\ud800-\udfff]", name):
        raise InputError(f"{path}: Snakemake cannot take a name with {odd[0]!a}; rename it")
    header = store.read_header(path)
    experiment = header.provenance.experiment
    if experiment not in NAMES:
        raise InputError(f"{path}: this l2atlas has no experiment {experiment}; upgrade l2atlas")
    if header.column_types != describe(experiment).columns:
        raise InputError(f"{path}: its columns are not those of {experiment}")
    return header


@dataclass(frozen=True)
class Skipped:
    """A file that cannot be used."""

    path: Path
    problem: str

    def for_the_report(self) -> str:
        """A folder or a name that the user chose may be a host's, so neither is shown."""
        is_standard = _STANDARD_NAME.fullmatch(self.path.name)
        return f"{self.path.name if is_standard else 'a file in results/raw'}: {self.problem}"

    def measurement(self) -> tuple[Key, datetime] | None:
        """What it measured and when, by its metadata or else by where the probe saved it."""
        if provenance := store.peek(self.path):
            return Key.of(provenance), provenance.measured_at
        if name := _STANDARD_NAME.fullmatch(self.path.name):
            device, run = self.path.parts[-3:-1]
            with suppress(ValueError):
                return Key(device, run, name[1], int(name[2])), datetime.fromisoformat(name[3])
        return None


class Stored:
    """The observations in the working folder, and the shipped ones if wanted."""

    def __init__(
        self, shipped: bool, exclude: Sequence[str], devices: Collection[str] | None = None
    ) -> None:
        """With `devices`, the files of other devices are not read beyond their metadata."""
        self.sound: list[store.Header] = []
        self.skipped: list[Skipped] = []
        for path in catalog.list_files(shipped):
            provenance = None if devices is None else store.peek(path)
            if devices is not None and provenance and provenance.device.name not in devices:
                continue
            try:
                self.sound.append(sound_header(path))
            except InputError as error:
                self.skipped.append(Skipped(path, str(error).removeprefix(f"{path}: ")))
        kept = (header for header in self.sound if not catalog.is_excluded(header, exclude))
        self.newest = catalog.newest(kept)
        # The keys whose latest measurement is damaged, so that `newest` holds an earlier one.
        self.outdated = {
            key
            for key, time in filter(None, map(Skipped.measurement, self.skipped))
            if key in self.newest
            and time > self.newest[key].provenance.measured_at
            and not catalog.is_in_the_future(time)
        }

    def of(self, experiment: str) -> dict[Key, Path]:
        return {key: h.path for key, h in self.newest.items() if key.experiment == experiment}
