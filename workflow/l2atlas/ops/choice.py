"""Which variant of a kernel to run, by the sizes of the table and of the batch.

The limits are multiples of L2, read off benchmarks/ops_variants.py and the locality experiment on
H100s and H200s. That experiment shows how well they hold on any GPU.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from l2atlas.gpu.devices import Device
from l2atlas.ops.kernels import KernelVariant, Sizes, unit_bytes_of
from l2atlas.sizes import SECTOR_BYTES

_FITS_TWICE = 0.58  # A table up to this size stays in L2 even with a copy in each partition.
_FAR_PAST_L2 = 2.05  # Beyond it, so little stays in L2 that partitions gain nothing.
_PASS = 0.45  # The range of one pass, which must fit twice.
_MOST_PASSES = 8
_SMALL, _MEDIUM, _LARGE, _HUGE = 0.25, 0.4, 1.3, 5  # Batches, by the sectors that they ask for.
_TINY = 0.04  # Too small to repay the half microsecond in which blocks claim their shares.
_FEW_WORDS = 0.1  # To add in passes that prefetch, a batch of words must be larger.
_NEARLY_FULL = 0.8  # Below it, large blocks leave SMs idle.
_BAGS_AT_ONCE, _FEW_BAGS, _MANY_BAGS = 64, 32, 512  # For each SM.
_LONG_BAG, _WIDE_BAG_ROW = 32, 256
_SORTED_BAG = 64  # The kernel sorts this many indices at a time.
_MOST_IN_FLIGHT, _MOST_BYTES_IN_FLIGHT, _HOLDING_THREADS = 16, 128, 1024

# Both take the loads in flight first, and then the threads of a block.
_plain, _partitioned = partial(KernelVariant, False), partial(KernelVariant, True)


def _loads_to_hold(units_per_sm: float) -> int:
    return 1 << math.ceil(math.log2(max(1, units_per_sm / _HOLDING_THREADS)))


class _Demand:
    """A call's sizes, set against the GPU's."""

    def __init__(self, device: Device, sizes: Sizes) -> None:
        self.sizes = sizes
        self.table = sizes.table_bytes / device.l2_bytes
        self.batch = sizes.index_count * max(sizes.row_bytes, SECTOR_BYTES) / device.l2_bytes
        self.word_rows, self.wide_rows = sizes.row_bytes <= 4, sizes.row_bytes >= SECTOR_BYTES

        unit_bytes = unit_bytes_of(device, sizes)
        units = sizes.index_count * sizes.row_bytes / unit_bytes
        # The loads in flight with which one block on each SM holds the whole batch.
        self.holding = _loads_to_hold(units / device.sms)
        self.fills_blocks = units / device.sms > _NEARLY_FULL * self.holding * _HOLDING_THREADS
        self.can_hold_twice = 2 * self.holding <= _MOST_IN_FLIGHT
        self.most_in_flight = min(_MOST_IN_FLIGHT, _MOST_BYTES_IN_FLIGHT // unit_bytes)
        self.few_adds = self.batch < (_FEW_WORDS if self.word_rows else _SMALL)

        # Each partition looks at the whole batch, so the one with fewer SMs sets the pace.
        self.unequal = 2 * sizes.smaller_share < 1
        in_partition = units / float(device.sms * sizes.smaller_share)
        self.holding_in_partition = _loads_to_hold(in_partition)
        self.partition_can_hold = self.holding_in_partition <= _MOST_IN_FLIGHT
        self.fills_partition = in_partition > _NEARLY_FULL * _MOST_IN_FLIGHT * _HOLDING_THREADS

        self.bags_per_sm = sizes.bags / device.sms
        self.few_bags, self.many_bags = self.bags_per_sm < _FEW_BAGS, self.bags_per_sm > _MANY_BAGS
        self.few_bags_twice = 2 * self.bags_per_sm <= _FEW_BAGS  # Both partitions serve every bag.
        self.long_bags = sizes.index_count >= _LONG_BAG * sizes.bags
        # Reading the rows outweighs reading a bag's indices again and writing its sum.
        self.heavy_bags = self.long_bags and sizes.row_bytes >= _WIDE_BAG_ROW

    def in_flight(self, times_holding: float) -> int:
        return min(math.ceil(times_holding * self.holding), self.most_in_flight)

    @property
    def passes(self) -> int:
        """So that each range fits L2; 1 if the batch comes back to a line too seldom to gain."""
        passes = math.ceil(self.table / _PASS - 0.01)
        pays = _FITS_TWICE < self.table < self.batch and passes <= _MOST_PASSES
        return passes if pays else 1


class _Rules(NamedTuple):
    pays: Callable[[_Demand], bool]
    partitioned: Callable[[_Demand], KernelVariant]
    plain: Callable[[_Demand], KernelVariant]


def partitions_pay(device: Device, sizes: Sizes) -> bool:
    demand = _Demand(device, sizes)
    return demand.batch >= _TINY and _RULES[sizes.op].pays(demand)


def partitioned_variant(device: Device, sizes: Sizes) -> KernelVariant:
    return _RULES[sizes.op].partitioned(_Demand(device, sizes))


def plain_variant(device: Device, sizes: Sizes) -> KernelVariant:
    return _RULES[sizes.op].plain(_Demand(device, sizes))


def _pays_in_take(demand: _Demand) -> bool:
    table, batch = demand.table, demand.batch
    if demand.wide_rows:
        return batch > _LARGE and 0.25 < table < 1.4
    if not demand.word_rows or (batch >= 1 and (batch <= _HUGE or demand.unequal)):
        return _FITS_TWICE < table <= 1.25
    return _FITS_TWICE < table <= (_FAR_PAST_L2 if batch < _MEDIUM else 1.45 if batch < 1 else 1.35)


def _partitioned_take(demand: _Demand) -> KernelVariant:
    table, batch = demand.table, demand.batch
    if demand.wide_rows:
        return _partitioned(8, resident=False, kept=0.3)
    if not demand.word_rows:
        return _partitioned(2, resident=False, kept=0.45)
    if batch < _SMALL:
        return _partitioned(4, kept=0.9 if table < 1.4 else 0.75)
    return _partitioned(1 if batch > _HUGE else 2 if batch > _LARGE else 4, 1024, kept=0.75)


def _plain_take(demand: _Demand) -> KernelVariant:
    table, batch = demand.table, demand.batch
    if demand.wide_rows:
        return _plain(2, resident=False, kept=0.45 if batch < _LARGE else None)
    if demand.word_rows and _PASS < table <= _FITS_TWICE and _TINY <= batch < _LARGE:
        if batch < _MEDIUM:
            return _plain(2, resident=False, kept=0.25)
        return _plain(demand.in_flight(1), resident=False, passes=4)
    if table <= _FITS_TWICE or batch < _SMALL:
        return _plain(2 if batch < _MEDIUM else 1, resident=False, kept=0.45)
    if batch > _HUGE and table < 1:
        return _plain(4, resident=False, passes=2, apart=True)
    if batch > _LARGE:
        return _plain(demand.in_flight(2), resident=False, passes=16)
    if table > _FAR_PAST_L2:
        return _plain(demand.in_flight(1), resident=False, passes=16, kept=0.45)
    if table < 1.4:
        return _plain(demand.in_flight(1), resident=False, passes=8, kept=0.2)
    return _plain(demand.in_flight(1 if batch > 1 else 0.5), resident=False, passes=16, kept=0.2)


def _pays_in_scatter(demand: _Demand) -> bool:
    table, batch = demand.table, demand.batch
    if demand.wide_rows:
        return batch > _LARGE and 0.25 < table < 1
    if demand.few_adds:
        return _FITS_TWICE < table < 1
    largest = _FAR_PAST_L2 if demand.fills_partition else 1.45
    return demand.word_rows and demand.partition_can_hold and _FITS_TWICE < table < largest


def _partitioned_scatter(demand: _Demand) -> KernelVariant:
    table = demand.table
    if demand.few_adds or (demand.batch < _SMALL and table < 0.7):
        return _partitioned(4)
    if demand.wide_rows or not demand.partition_can_hold:
        passes = 1 if table < 0.85 else 2 if table < 1.2 else 3
        return _partitioned(1 if demand.wide_rows else 2, 1024, passes=passes, apart=True)
    if table < 0.7:
        return _partitioned(4, 1024, passes=2)
    passes = 3 if table < 0.85 else 4 if table < 1 else 8 if table < 1.45 else 16
    held = _partitioned(demand.holding_in_partition, passes=passes, prefetches=True)
    if demand.fills_partition:
        return held._replace(threads=1024, kept=0.9 if table > 1 else None)
    return held._replace(kept=0.75 if table > 0.85 else None)


def _plain_scatter(demand: _Demand) -> KernelVariant:
    table, batch, holding = demand.table, demand.batch, demand.holding
    if batch < _TINY:
        return _plain(2, resident=False)
    if table <= _FITS_TWICE:
        if table > 0.4 and not demand.wide_rows and demand.can_hold_twice:
            if not (demand.fills_blocks or demand.few_adds):
                return _plain(1, resident=False, passes=3)
            return _plain(max(2, holding), 1024, passes=4 if batch > _SMALL else 1)
        return _plain(2, resident=False)
    if demand.wide_rows:
        return _scatter_by_launches(2 if table <= _FAR_PAST_L2 and demand.passes > 1 else 1)
    if batch < _SMALL:
        if table > 2 * _FAR_PAST_L2:
            return _plain(2, 1024, kept=0.2)
        if demand.few_adds:
            return _plain(2, 1024, passes=6, kept=0.45)
        return _plain(max(2, holding), 1024, passes=16, kept=0.45)
    if holding > demand.most_in_flight:
        passes = demand.passes
        return _scatter_by_launches(3 if passes == 1 and table < 2 * batch else passes)
    if holding == demand.most_in_flight:
        prefetches = (1 if demand.can_hold_twice else 1.4) < table <= _FAR_PAST_L2
        return _plain(holding, 1024, passes=16 if prefetches else 8, prefetches=prefetches)
    if table < 1:
        return _plain(holding, 1024, passes=16)
    held = _plain(2 * holding, 512, passes=16)
    if 1.45 <= table <= _FAR_PAST_L2:
        prefetches = demand.fills_blocks and 2 * holding == _MOST_IN_FLIGHT
        return held._replace(kept=0.2 if prefetches else 0.45, prefetches=prefetches)
    return held


def _scatter_by_launches(passes: int) -> KernelVariant:
    return _plain(1 if passes == 2 else 2, resident=False, passes=passes, apart=True)


def _pays_in_bag(demand: _Demand) -> bool:
    """With more bags, sorting keeps the plain kernel at the full bandwidth of L2."""
    suits = demand.sizes.can_add_partial_sums and demand.heavy_bags and demand.few_bags_twice
    return suits and demand.batch > _SMALL and 1 < demand.table <= _FAR_PAST_L2


def _partitioned_bag(demand: _Demand) -> KernelVariant:
    table = demand.table
    if demand.few_bags:
        return _partitioned(8, resident=False, kept=0.9)
    return _partitioned(2, passes=round(table / _PASS) if table > 1.2 else 1, apart=True)


def _plain_bag(demand: _Demand) -> KernelVariant:
    sizes, table, heavy, many = demand.sizes, demand.table, demand.heavy_bags, demand.many_bags
    sortable = heavy and sizes.index_count <= _SORTED_BAG * sizes.bags
    if demand.few_bags:
        if sortable and table < 0.7:
            return _plain(8, sorts=True)
        if sortable and not demand.few_bags_twice and 1 < table <= _FAR_PAST_L2:
            return _plain(4, sorts=True)
        kept = 0.6 if table < 1 else 0.75 if table <= _FAR_PAST_L2 else 0.2
        return _plain(8 if heavy and table > _FITS_TWICE else 4, resident=False, kept=kept)
    apart = heavy and many and sizes.can_add_partial_sums and demand.passes > 1
    if apart and (table > 1.45 or not sortable):
        return _plain(2, 1024, passes=math.ceil(table / 0.5), apart=True)
    if sortable and _BAGS_AT_ONCE < demand.bags_per_sm < 1.25 * _BAGS_AT_ONCE:
        return _plain(4, sorts=True)  # The last few would otherwise run by themselves.
    if sortable and table > _FAR_PAST_L2:
        return _plain(1, resident=False, sorts=True)
    if sortable:
        least = 1.45 if sizes.row_bytes > _WIDE_BAG_ROW else _FITS_TWICE
        return _plain(2, resident=table > least and not many, sorts=True)
    if heavy and demand.passes > 1:
        return _plain(2, resident=False, passes=4 if table < 1 else 6)
    if demand.long_bags and demand.passes > 2:
        return _plain(2, passes=2)
    return _plain(2, resident=False, kept=None if heavy else 0.3 if table > 1 else 0.6)


_RULES = {
    "take": _Rules(_pays_in_take, _partitioned_take, _plain_take),
    "scatter_add": _Rules(_pays_in_scatter, _partitioned_scatter, _plain_scatter),
    "embedding_bag": _Rules(_pays_in_bag, _partitioned_bag, _plain_bag),
}
