"""Where each address of a run of consecutive pages lies in L2."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.models.cache.set_hash import Layout, PageKeys, SetHash
from l2atlas.models.hashes.slice_hash import SliceHash

_BATCH = 1 << 14


class Places(NamedTuple):
    """Sets are numbered through the whole cache here: slice * sets + set."""

    partition: Ints
    home: Ints
    copy: Ints


@dataclass(frozen=True, eq=False)
class AddressMap:
    """The pages are those of one measured buffer. Past its end, their keys repeat."""

    hash: SetHash
    keys: PageKeys
    partition_of_slice: Ints
    partner: Ints  # The slice that holds the copies of each slice's lines.

    @property
    def sets(self) -> int:
        return self.hash.layout.sets

    def places(self, addresses: Ints) -> Places:
        size = len(self.keys.starts) * self.hash.layout.slices.page_bytes
        found = np.empty((len(Places._fields), len(addresses)), np.int32)
        # In batches, NumPy's temporaries stay in the CPU's cache, which is twice as fast.
        for first in range(0, len(addresses), _BATCH):
            slices, sets = self.hash.locate(self.keys, addresses[first : first + _BATCH] % size)
            home, copy = slices * self.sets + sets[0], self.partner[slices] * self.sets + sets[-1]
            found[:, first : first + _BATCH] = self.partition_of_slice[slices], home, copy
        return Places(*found)

    def to_plain(self) -> dict[str, Any]:
        layout = self.hash.layout
        return {
            "slice_hash": layout.slices.to_plain(),
            "set_hash": {
                "sets": layout.sets,
                "chunk": layout.chunk,
                "span": layout.span,
                "masks": list(self.hash.masks),
                "place": self.hash.place.tolist(),
            },
            "keys": {name: values.tolist() for name, values in self.keys._asdict().items()},
            "partition_of_slice": self.partition_of_slice.tolist(),
            "partner": self.partner.tolist(),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        sets = plain["set_hash"]
        layout = Layout(SliceHash.from_plain(plain["slice_hash"]), sets["sets"])
        return cls(
            SetHash(layout, tuple(sets["masks"]), np.array(sets["place"])),
            PageKeys(*(np.array(plain["keys"][name]) for name in PageKeys._fields)),
            np.array(plain["partition_of_slice"]),
            np.array(plain["partner"]),
        )
