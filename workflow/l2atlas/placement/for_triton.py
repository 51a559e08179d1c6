"""l2atlas_partitions.cuh for Triton kernels, which cannot include it. It needs Triton 3.3."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import triton
import triton.language as tl

from l2atlas.mapping.partition_probe import MAX_SMS, lasting_constant
from l2atlas.mapping.streams import on_device
from l2atlas.placement.partition_map import PartitionMap

# A map is a table of 64-bit words: six fields, each %smid's partition, and each page's flip.
_FIRST_PAGE, _LAST_PAGE, _PAGE_SHIFT, _MASK, _SMS_0, _SMS_1, _OF_SM = map(tl.constexpr, range(7))
_LAST_SM = tl.constexpr(MAX_SMS - 1)
_FLIPS = tl.constexpr(_OF_SM.value + MAX_SMS)
# As in the header, programs count themselves in a slot that their launch holds. A count has the
# arrivals in each partition, and above them a checksum of the programs.
_SLOTS, _COUNT_BITS, _MAX_COUNT, _MAX_POLLS = map(tl.constexpr, (1024, 20, 2**20 - 1, 2**25))

_arguments: WeakKeyDictionary[PartitionMap, tuple[int, int]] = WeakKeyDictionary()


def argument(partitions: PartitionMap, stream: Any = None) -> tuple[int, int]:
    """What a kernel takes as `partitions`, on any stream and in any graph.

    The first call for a map allocates memory, so make it before capturing a graph.
    """
    if partitions not in _arguments:
        (struct,) = partitions.argument()
        of_sm = np.zeros(MAX_SMS, np.int64)
        of_sm[partitions.sms] = partitions.partition_of_sm
        fields = [int(struct[name]) for name in ("first_page", "last_page", "page_shift", "mask")]
        words = np.concatenate(
            [fields, struct["sms"], of_sm, partitions.page_flips], dtype=np.int64
        )
        with on_device(partitions.device):
            table = lasting_constant(partitions.device, words.tobytes())
            # The owners, and then the counts. Every launch leaves them zeroed.
            slots = lasting_constant(partitions.device, bytes(2 * _SLOTS.value * 8))
        _arguments[partitions] = table.data.ptr, slots.data.ptr
    return _arguments[partitions]


@triton.jit
def _word(partitions: tl.tuple, index: tl.tensor) -> tl.tensor:
    return tl.load(partitions[0].to(tl.pointer_type(tl.int64)) + index)


@triton.jit
def my_partition(partitions: tl.tuple) -> tl.tensor:
    # Preemption can move a program between its warps' readings, so they agree on one of them.
    sms = tl.inline_asm_elementwise(
        "mov.u32 $0, %smid;", "=r,r", [tl.arange(0, 1024)], tl.int32, is_pure=False, pack=1
    )
    return _word(partitions, _OF_SM + tl.minimum(tl.max(sms), _LAST_SM))


@triton.jit
def partition_of(partitions: tl.tuple, pointers: tl.tensor) -> tl.tensor:
    """An address outside the mapped array gets an arbitrary partition, but always the same one."""
    offset = pointers.to(tl.int64) - _word(partitions, _FIRST_PAGE)
    page = tl.maximum(offset >> _word(partitions, _PAGE_SHIFT), 0)
    flip = _word(partitions, _FLIPS + tl.minimum(page, _word(partitions, _LAST_PAGE)))
    return (tl.extra.libdevice.popc((offset & _word(partitions, _MASK)).to(tl.int32)) + flip) & 1


@triton.jit
def _require(condition: tl.tensor) -> None:
    """Fails the launch. Triton's own assertions are compiled only for debugging."""
    tl.inline_asm_elementwise(
        "{ .reg .pred failed; setp.eq.u32 failed, $1, 0; @failed trap; mov.u32 $0, 0; }",
        "=r,r",
        [condition.to(tl.int32)],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def _arrivals(count: tl.tensor) -> tl.tensor:
    return (count & _MAX_COUNT) + (count >> _COUNT_BITS & _MAX_COUNT)


@triton.jit
def _checksum(programs: tl.tensor) -> tl.tensor:
    spread = programs * 0x9E3779B1
    return (spread ^ spread >> 15) << 2 * _COUNT_BITS


@triton.jit
def _claim_place(partitions: tl.tuple, program: tl.tensor, places: tl.tensor) -> tl.tensor:
    launch = 1 + tl.inline_asm_elementwise("mov.u64 $0, %gridid;", "=l", [], tl.int64, True, 1)
    owner_at = partitions[1].to(tl.pointer_type(tl.int64)) + (launch & _SLOTS - 1)
    count_at, zero = owner_at + _SLOTS, tl.zeros((), tl.int64)
    owner, polls = tl.atomic_cas(owner_at, zero, launch, sem="relaxed"), 0
    while (owner != 0) & (owner != launch):
        owner, polls = tl.atomic_cas(owner_at, zero, launch, sem="relaxed"), polls + 1
        _require(polls < _MAX_POLLS)

    mine = my_partition(partitions)
    arrival = 1 + mine * _MAX_COUNT + _checksum(program + 1) - _checksum(program)
    earlier = tl.atomic_add(count_at, arrival, sem="relaxed")
    _require(_arrivals(earlier) < places)
    if owner == 0:  # The first program waits for the others, and frees the slot.
        seen = zero
        while _arrivals(seen) < places:
            now = tl.atomic_or(count_at, zero, sem="relaxed")
            seen, polls = now, tl.where(now == seen, polls + 1, 0)
            _require(polls < _MAX_POLLS)
        total = tl.atomic_xchg(count_at, zero, sem="relaxed")
        _require((total ^ _checksum(places)) >> 2 * _COUNT_BITS == 0)
        tl.atomic_xchg(owner_at, zero, sem="relaxed")
    front, back = earlier & _MAX_COUNT, earlier >> _COUNT_BITS & _MAX_COUNT
    return tl.where(mine == 1, places - 1 - back, front)


@triton.jit
def claim_share(partitions: tl.tuple) -> tl.tuple:
    """(partition, rank, programs, alone), as in the header. Each program calls it once."""
    width, height = tl.num_programs(0).to(tl.int64), tl.num_programs(1).to(tl.int64)
    places = width * height * tl.num_programs(2)
    place = tl.program_id(0) + width * (tl.program_id(1) + height * tl.program_id(2))
    first, second = _word(partitions, _SMS_0), _word(partitions, _SMS_1)
    alone = (places == 1) | (places > _MAX_COUNT) | (second == 0)
    border = places
    if not alone:
        place = _claim_place(partitions, place, places)
        fair = (places * first + (first + second) // 2) // (first + second)
        border = tl.maximum(1, tl.minimum(fair, places - 1))
    before = place < border
    return (
        tl.where(before, 0, 1),
        tl.where(before, place, places - 1 - place),
        tl.where(before, border, places - border),
        alone,
    )


@triton.jit
def owns(partitions: tl.tuple, share: tl.tuple, pointers: tl.tensor) -> tl.tensor:
    return share[3] | (partition_of(partitions, pointers) == share[0])
