"""What `l2atlas.load().cache_model(device)` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from l2atlas.arrays import Ints
from l2atlas.errors import InputError
from l2atlas.models.cache.address_map import AddressMap
from l2atlas.models.cache.levels import LEVELS
from l2atlas.models.cache.simulator import Rules, simulate
from l2atlas.models.cache.workloads import OPS, Trace

# The simulator numbers the directory's entries in 32 bits, which far larger addresses overflow.
_LAST_ADDRESS = 2**48 - 1


@dataclass(frozen=True)
class CacheModel:
    """One die's L2 at its default set-aside. Addresses are byte offsets in consecutive pages."""

    address_map: AddressMap
    rules: Rules

    @classmethod
    def from_plain(cls, model: dict[str, Any]) -> Self:
        return cls(AddressMap.from_plain(model["address_map"]), Rules(**model["rules"]))

    def locate(self, addresses: ArrayLike) -> pd.DataFrame:
        """The `partition`, `slice` and `set` of each address's home."""
        places = self.address_map.places(_whole_numbers("addresses", addresses, _LAST_ADDRESS))
        slices, sets = np.divmod(places.home, self.address_map.sets)
        return pd.DataFrame({"partition": places.partition, "slice": slices, "set": sets})

    def simulate(
        self,
        addresses: ArrayLike,
        ops: str | Sequence[str] | NDArray[Any] = "load",
        partition: ArrayLike = 0,
        *,
        full: bool = False,
    ) -> NDArray[np.str_]:
        """`near`, `far` or `dram` for each access, from an SM of `partition`.

        `ops` and `partition` are one value, or one for each access. The cache starts empty or,
        with `full`, holding other lines in every way.
        """
        offsets = _whole_numbers("addresses", addresses, _LAST_ADDRESS)
        last_partition = int(self.address_map.partition_of_slice.max())
        partitions = _whole_numbers("partition", partition, last_partition)
        names = np.ravel(ops)
        codes = np.zeros(len(names), np.int8)
        others = np.flatnonzero(names != OPS[0])  # Comparing text is slow, and most ops are loads.
        other_names = names[others]
        codes[others] = np.select([other_names == name for name in OPS], range(len(OPS)), -1)
        if np.any(codes < 0):
            unknown = str(names[codes.argmin()])
            raise InputError(f"there is no op {unknown!r}; there is {', '.join(OPS)}")
        if {len(codes), len(partitions)} - {1, len(offsets)}:
            raise InputError("ops and partition must each be one value, or one for each address")
        trace = Trace(offsets, np.broadcast_to(codes, offsets.shape), partitions)
        levels = simulate(self.rules, trace, self.address_map.places(offsets), full=full)
        return np.array(LEVELS)[levels]


def _whole_numbers(name: str, values: ArrayLike, last: int) -> Ints:
    array = np.atleast_1d(values)
    if array.ndim == 1 and (array.dtype.kind in "iu" or not array.size):
        numbers = array.astype(np.int64, copy=False)
        if numbers.min(initial=0) >= 0 and numbers.max(initial=0) <= last:
            return numbers
    raise InputError(f"{name} must be a whole number from 0 to {last}, or a flat list of them")
