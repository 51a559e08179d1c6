"""Which variant of a kernel to run, by the sizes of the table and of the batch.

The limits are multiples of L2, read off benchmarks/ops_variants.py and the locality experiment on
H100s and H200s. That experiment shows how well they hold on any GPU.
"""

import math
from typing import NamedTuple

from l2atlas.gpu.devices import Device
from l2atlas.ops.kernels import KernelVariant, Sizes, unit_bytes_of

_SECTOR_BYTES = 32
_FITS_TWICE = 0.58  # A table up to this size stays in L2 even with a copy in each partition.
_FAR_PAST_L2 = 2.05  # Beyond it, so little stays in L2 that partitions gain nothing.
_PASS = 0.45  # The range of one pass, which must fit twice.
_MOST_PASSES = 8
_SMALL, _LARGE, _HUGE = 0.25, 1.3, 5  # Batches, by the sectors that they ask for.
_TINY = 0.04  # Too small to repay the half microsecond in which blocks claim their shares.
_FEW_BAGS, _MANY_BAGS = 32, 512  # For each SM, which runs up to 64 at once.
_LONG_BAG, _WIDE_BAG_ROW = 32, 256
_SORTED_BAG = 64  # The kernel sorts this many indices at a time.
_MOST_IN_FLIGHT, _MOST_BYTES_IN_FLIGHT, _HOLDING_THREADS = 16, 128, 1024


class _Load(NamedTuple):
    table: float
    batch: float
    wide: bool  # A row is a sector or more.
    bags_per_sm: float
    held: int  # The loads in flight with which one block on each SM holds the whole batch.
    most_in_flight: int

    @classmethod
    def of(cls, device: Device, sizes: Sizes) -> "_Load":
        asked = sizes.index_count * max(sizes.row_bytes, _SECTOR_BYTES)
        unit_bytes = unit_bytes_of(device, sizes)
        units = sizes.index_count * sizes.row_bytes / unit_bytes
        return cls(
            sizes.table_bytes / device.l2_bytes,
            asked / device.l2_bytes,
            sizes.row_bytes >= _SECTOR_BYTES,
            sizes.bags / device.sms,
            2 ** math.ceil(math.log2(max(1, units / device.sms / _HOLDING_THREADS))),
            min(_MOST_IN_FLIGHT, _MOST_BYTES_IN_FLIGHT // unit_bytes),
        )

    @property
    def few_bags(self) -> bool:
        return self.bags_per_sm < _FEW_BAGS

    def in_flight(self, times_held: float) -> int:
        return min(math.ceil(times_held * self.held), self.most_in_flight)

    @property
    def passes(self) -> int:
        """So that each range fits L2; 1 if the batch comes back to a line too seldom to gain."""
        passes = math.ceil(self.table / _PASS - 0.01)
        pays = _FITS_TWICE < self.table < self.batch and passes <= _MOST_PASSES
        return passes if pays else 1


def partitions_pay(device: Device, sizes: Sizes) -> bool:
    load = _Load.of(device, sizes)
    table, batch = load.table, load.batch
    if batch < _TINY:
        return False
    if sizes.op == "embedding_bag":
        # With more bags, sorting keeps the plain kernel at the full bandwidth of L2.
        suits = sizes.can_add_partial_sums and _has_heavy_bags(sizes) and load.few_bags
        return suits and batch > _SMALL and 1 < table <= _FAR_PAST_L2
    if load.wide:
        return batch > _LARGE and 0.25 < table < (1.4 if sizes.op == "take" else 1)
    if sizes.op == "take":
        most = (
            _FAR_PAST_L2 if batch < 0.4 else 1.45 if batch < 1 else 1.35 if batch > _HUGE else 1.25
        )
        return _FITS_TWICE < table <= (most if sizes.row_bytes <= 4 else 1.25)
    held = sizes.row_bytes <= 4 and load.held <= _MOST_IN_FLIGHT // 2
    return _FITS_TWICE < table < (1 if batch < _SMALL else _FAR_PAST_L2 if held else 0)


def partitioned_variant(device: Device, sizes: Sizes) -> KernelVariant:
    load = _Load.of(device, sizes)
    table, batch = load.table, load.batch
    if sizes.op == "embedding_bag":
        if load.few_bags:
            return KernelVariant(True, 8, resident=False, kept=0.9)
        return KernelVariant(True, 2, passes=round(table / _PASS) if table > 1.2 else 1, apart=True)
    if sizes.op == "take":
        if load.wide:
            return KernelVariant(True, 8, resident=False, kept=0.3)
        if sizes.row_bytes > 4:
            return KernelVariant(True, 2, resident=False, kept=0.45)
        if batch < _SMALL:
            return KernelVariant(True, 4, kept=0.9 if table < 1.4 else 0.75)
        return KernelVariant(
            True, 1 if batch > _HUGE else 2 if batch > _LARGE else 4, 1024, kept=0.75
        )
    if batch < _SMALL:
        return KernelVariant(True, 4)
    if load.wide or load.held > _MOST_IN_FLIGHT // 2:
        passes = 1 if table < 0.85 else 2 if table < 1.2 else 3
        return KernelVariant(True, 1 if load.wide else 2, 1024, passes=passes, apart=True)
    if table < 0.7:
        return KernelVariant(True, 4, 1024, passes=2)
    # Each partition's SMs hold all the indices.
    passes = 3 if table < 0.85 else 4 if table < 1 else 8 if table < 1.45 else 16
    kept = 0.9 if table > 1 else None
    return KernelVariant(True, 2 * load.held, 1024, passes=passes, kept=kept, prefetches=True)


def plain_variant(device: Device, sizes: Sizes) -> KernelVariant:
    load = _Load.of(device, sizes)
    if sizes.op == "embedding_bag":
        return _plain_bag(load, sizes)
    return _plain_take(load) if sizes.op == "take" else _plain_scatter(load)


def _plain_take(load: _Load) -> KernelVariant:
    table, batch = load.table, load.batch
    if load.wide:
        return KernelVariant(False, 2, resident=False, kept=0.45 if batch < _LARGE else None)
    if table <= _FITS_TWICE or batch < _SMALL:
        return KernelVariant(False, 2 if batch < 0.4 else 1, resident=False, kept=0.45)
    if batch > _HUGE and table < 1:
        return KernelVariant(False, 4, resident=False, passes=2, apart=True)
    if table > _FAR_PAST_L2 or batch > _LARGE:
        kept = None if batch > _LARGE else 0.45
        return KernelVariant(False, load.in_flight(2), resident=False, passes=16, kept=kept)
    if table < 1.4:
        return KernelVariant(False, load.in_flight(1), resident=False, passes=8, kept=0.2)
    in_flight = load.in_flight(1 if batch > 1 else 0.5)
    return KernelVariant(False, in_flight, resident=False, passes=16, kept=0.2)


def _plain_scatter(load: _Load) -> KernelVariant:
    table, batch = load.table, load.batch
    if batch < _TINY:
        return KernelVariant(False, 2, resident=False)
    if table <= _FITS_TWICE:
        if table > 0.4 and not load.wide and load.held <= _MOST_IN_FLIGHT // 2:
            passes = 4 if batch > _SMALL else 1
            return KernelVariant(False, max(2, load.in_flight(1)), 1024, passes=passes)
        return KernelVariant(False, 2, resident=False)
    if load.wide:
        passes = 2 if table <= _FAR_PAST_L2 and load.passes > 1 else 1
        return KernelVariant(
            False, 1 if passes > 1 else 2, resident=False, passes=passes, apart=True
        )
    if batch < _SMALL:
        return KernelVariant(False, 2, 1024, passes=6, kept=0.45)
    if load.held > load.most_in_flight:
        passes = load.passes if load.passes > 1 else 3 if table < 2 * batch else 1
        return KernelVariant(
            False, 1 if passes == 2 else 2, resident=False, passes=passes, apart=True
        )
    if load.held == load.most_in_flight:
        far = (1.4 if load.held == _MOST_IN_FLIGHT else 1) < table <= _FAR_PAST_L2
        return KernelVariant(False, load.held, 1024, passes=16 if far else 8, prefetches=far)
    if table < 1:
        return KernelVariant(False, load.held, 1024, passes=16)
    return KernelVariant(False, 2 * load.held, 512, passes=16)


def _plain_bag(load: _Load, sizes: Sizes) -> KernelVariant:
    table, heavy = load.table, _has_heavy_bags(sizes)
    sortable = heavy and sizes.index_count <= _SORTED_BAG * sizes.bags
    if load.few_bags:
        if sortable and table < 0.7:
            return KernelVariant(False, 8, sorts=True)
        kept = 0.6 if table < 1 else 0.75 if table <= _FAR_PAST_L2 else 0.2
        in_flight = 8 if heavy and table > _FITS_TWICE else 4
        return KernelVariant(False, in_flight, resident=False, kept=kept)
    many = load.bags_per_sm > _MANY_BAGS
    apart = heavy and many and sizes.can_add_partial_sums and load.passes > 1
    if apart and (table > 1.45 or not sortable):
        return KernelVariant(False, 2, 1024, passes=math.ceil(table / 0.5), apart=True)
    if sortable:
        if table > _FAR_PAST_L2:
            return KernelVariant(False, 1, resident=False, sorts=True)
        least = 1.2 if sizes.row_bytes > _WIDE_BAG_ROW else _FITS_TWICE
        return KernelVariant(False, 2, resident=table > least and not many, sorts=True)
    if heavy and load.passes > 1:
        return KernelVariant(False, 2, resident=False, passes=4 if table < 1 else 6)
    if sizes.index_count >= _LONG_BAG * sizes.bags and load.passes > 2:
        return KernelVariant(False, 2, passes=2)
    kept_or_all = None if heavy else 0.3 if table > 1 else 0.6
    return KernelVariant(False, 2, resident=False, kept=kept_or_all)


def _has_heavy_bags(sizes: Sizes) -> bool:
    """Whether reading the rows outweighs reading a bag's indices again and writing its sum."""
    return sizes.row_bytes >= _WIDE_BAG_ROW and sizes.index_count >= _LONG_BAG * sizes.bags
