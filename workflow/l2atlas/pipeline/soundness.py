"""Whether a file is an intact observation of an experiment that this l2atlas has."""

from pathlib import Path
from typing import TYPE_CHECKING

from l2atlas.errors import InputError
from l2atlas.experiments import NAMES, describe

if TYPE_CHECKING:
    from l2atlas.observations.store import Header


def sound_header(path: Path) -> "Header":
    """Or an InputError that names the file and what is wrong with it."""
    from l2atlas.observations import store

    header = store.read_header(path)
    experiment = header.provenance.experiment
    if experiment not in NAMES:
        raise InputError(f"{path}: this l2atlas has no experiment {experiment}; upgrade l2atlas")
    if header.column_types != describe(experiment).columns:
        raise InputError(f"{path}: its columns are not those of {experiment}")
    return header
