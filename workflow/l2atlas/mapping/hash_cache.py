"""The slice hash of a die, kept in the cache folder from one program to the next."""

import json
from contextlib import suppress
from functools import cache

from l2atlas import files, paths
from l2atlas.errors import InputError
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.plain import to_json
from l2atlas.progress import say


class HashCache:
    def __init__(self, device_name: str) -> None:
        self._path = paths.cache_folder() / f"slice-hash-{device_name}.json"
        self._hash: SliceHash | None = None
        self.pages_without_hash = 0  # The most pages on which this process failed to fit one.

    def load(self) -> SliceHash | None:
        """The file may be stale or damaged, so check the hash before each use."""
        if self._hash is None:
            with suppress(OSError, ValueError, InputError):  # It is learned again.
                self._hash = SliceHash.from_plain(json.loads(self._path.read_bytes()))
        return self._hash

    def save(self, learned: SliceHash) -> None:
        self._hash = learned
        try:
            files.replace(self._path, to_json(learned.to_plain()))
        except OSError as error:
            say(f"warning: the slice hash is kept only until this program ends: {error}")


@cache
def hash_cache(device_name: str) -> HashCache:
    return HashCache(device_name)
