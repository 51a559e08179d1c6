"""The captions of the figures in a folder. The pages read them without loading Matplotlib."""

import json
from pathlib import Path

from l2atlas import files
from l2atlas.errors import DamagedFileError


def write_captions(folder: Path, captions: dict[str, str]) -> None:
    files.replace(folder / "captions.json", json.dumps(captions, indent=1))


def captions_in(folder: Path) -> dict[str, str]:
    """By the figure's name, in the order drawn."""
    path = folder / "captions.json"
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (TypeError, ValueError) as error:
        raise DamagedFileError(path) from error
