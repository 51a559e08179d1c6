"""Who reads what in each test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.experiments.bandwidth.supply import Supply, deal_each
from l2atlas.experiments.bandwidth.traffic import BURST_LINES, READER_WARPS, Reads
from l2atlas.models.geometry.sm_groups import UNKNOWN
from l2atlas.placement import LINE_BYTES

_SLICE_SMS, _SLICE_WARPS = 8, 4  # Twice what it takes to saturate a slice on Hopper.
_RAMP_POINTS = 12
_CROSSING = 1 / 4  # The share of L2 that crosses each way: it must fit twice, with its copies.


@dataclass(frozen=True)
class Trial:
    test: str
    case: int
    workload: Reads


def sm_trials(supply: Supply) -> Iterator[Trial]:
    """Each SM, TPC and GPC alone, and ever more SMs of the largest GPC."""
    for sm in supply.sms:  # A lone SM reads consecutive lines a little faster than scattered ones.
        yield Trial("sm", sm, supply.reading((np.array([sm]), supply.all_lines)))
    for test, labels in (("tpc", supply.tpcs), ("gpc", supply.gpcs)):
        for label in np.unique(labels[labels != UNKNOWN]):
            members = supply.sms[labels == label]
            if len(members) > 1:
                yield Trial(test, label, supply.reading_near(members))
    known = supply.gpcs[supply.gpcs != UNKNOWN]
    if len(known):
        members = supply.sms[supply.gpcs == np.bincount(known).argmax()]
        for count in range(1, len(members) + 1):
            yield Trial("gpc_ramp", count, supply.reading_near(members[:count]))


def slice_trials(supply: Supply) -> Iterator[Trial]:
    """Each slice alone, and the first with ever more readers, which shows if they are enough."""

    def reading(index: int, count: int) -> Reads:
        sms = supply.spread(supply.sms_of(supply.partition_of_slice[index]), count)
        return supply.reading((sms, supply.of_slice[index]), most_warps=_SLICE_WARPS)

    workloads = {index: reading(index, _SLICE_SMS) for index in range(len(supply.of_slice))}
    usable = [index for index, workload in workloads.items() if workload.warps]
    for index in usable:
        yield Trial("slice", index, workloads[index])
    for index in usable[:1]:
        for count in range(1, len(workloads[index].lines) + 1):
            yield Trial("slice_ramp", count, reading(index, count))


def whole_l2_trials(supply: Supply) -> Iterator[Trial]:
    sms = supply.sms
    private = supply.reading((sms, supply.all_lines))
    yield Trial("l2", 0, private)
    yield Trial("l2_near", 0, supply.reading_near(sms))
    same_lines = dict.fromkeys(private.lines, private.lines[sms[0]])
    yield Trial("l2_shared", 0, replace(private, lines=same_lines))
    for count in np.unique(np.geomspace(1, len(sms), _RAMP_POINTS).round().astype(int)):
        yield Trial("l2_ramp", count, supply.reading((supply.spread(sms, count), supply.all_lines)))


def link_trials(supply: Supply) -> Iterator[Trial]:
    """A line crosses only when it is first read: then it has a copy in the reader's partition.

    So each line is sent home and read once. Each test runs with one burst per warp and with
    two, and the difference cancels the time to start and to finish.
    """
    if supply.partitions != 2:
        return
    count = np.bincount(supply.partition_of_sm).min()
    first, second = (supply.spread(supply.sms_of(partition), count) for partition in (0, 1))
    near, far = supply.of_partition
    crossing = min(int(_CROSSING * supply.l2_bytes) // LINE_BYTES, len(near), len(far))
    warps = min(READER_WARPS, int(crossing // (2 * count * BURST_LINES)))
    if not warps:
        return
    once = replace(supply.reading((first, near)), warps=warps, once=True, send_home=True)
    tests: dict[str, list[tuple[Ints, Ints]]] = {
        "link_one_way": [(first, far)],
        "link_both_ways": [(first, far), (second, near)],
        "link_control": [(first, near)],
    }
    for test, shares in tests.items():
        for bursts in (1, 2):
            yield Trial(test, bursts, replace(once, lines=deal_each(shares, bursts * warps)))
