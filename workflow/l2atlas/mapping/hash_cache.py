"""The slice hash of a die, kept in the cache folder from one program to the next."""

import json
from pathlib import Path

from l2atlas import files, paths
from l2atlas.errors import InputError
from l2atlas.gpu.context import Gpu
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.plain import to_json
from l2atlas.progress import say


def load_hash(gpu: Gpu) -> SliceHash | None:
    """The file may be stale, so check the hash before each use."""
    try:
        known = SliceHash.from_plain(json.loads(_path(gpu).read_bytes()))
    except (OSError, ValueError, InputError):
        return None
    return known if known.page_bytes == gpu.page_bytes else None


def save_hash(gpu: Gpu, learned: SliceHash) -> None:
    try:
        files.replace(_path(gpu), to_json(learned.to_plain()))
    except OSError as error:
        say(f"warning: the slice hash cannot be kept, so each map learns it again: {error}")


def _path(gpu: Gpu) -> Path:
    return paths.cache_folder() / f"slice-hash-{gpu.device.name}.json"
