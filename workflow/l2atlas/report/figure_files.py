"""Where an experiment's saved figures are. The page reads them without loading Matplotlib."""

import json
from pathlib import Path

from l2atlas import files
from l2atlas.experiments.findings import Result

CAPTIONS = "captions.json"
# Besides those that the config names. All are drawn again when a fleet gains one die.
MAX_RUNS_DRAWN = 32


def die_folder(experiment_folder: Path, die: Result) -> Path:
    return experiment_folder / die.device / die.run


def captions_in(folder: Path) -> dict[str, str]:
    """By the figure's name, in order. A die has no folder if its experiment only compares dies."""
    path = folder / CAPTIONS
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def write_captions(folder: Path, captions: dict[str, str]) -> None:
    files.replace(folder / CAPTIONS, json.dumps(captions, indent=1))
