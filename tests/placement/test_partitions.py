"""What map_partitions does on the host, with the stand-in GPU's verdicts."""

import gc
import weakref

import numpy as np
import pytest

from l2atlas.errors import InputError, MeasurementError
from l2atlas.gpu.devices import driver
from l2atlas.mapping.streams import on_device
from l2atlas.placement import allocate_shards, map_partitions
from tests.fake_gpu.kernels.partitions import flip_of
from tests.fake_gpu.modules import cupy

MASK, PAGE = 0xB400, 1 << 16


def planted_homes(array, offsets):
    addresses = array.data.ptr + offsets
    return np.bitwise_count(addresses & MASK) % 2 ^ flip_of(addresses // PAGE)


def test_offsets_of_an_unaligned_view_get_their_planted_partition(fake_gpu):
    fake_gpu(partition_mask=MASK)
    view = cupy.zeros(70 * PAGE, np.uint8)[12345:]
    partitions, offsets = map_partitions(view), np.arange(0, view.size, 331)
    assert np.array_equal(partitions.partition_of(offsets), planted_homes(view, offsets))
    assert partitions.sms[partitions.partition_of_sm == 1].tolist() == [1, 4, 9, 12]
    assert "8 + 4 SMs, mask 0xb400" in repr(partitions)


@pytest.mark.parametrize(("halves", "reason"), [(1, "one partition"), (2, "no parity")])
def test_with_no_partitions_to_use_it_says_why_and_all_is_in_0(fake_gpu, halves, reason):
    fake_gpu(partitions=halves)
    partitions = map_partitions(cupy.zeros(3 * PAGE, np.uint8))
    assert partitions.partitions == 1
    assert reason in partitions.reason
    assert not partitions.partition_of(np.arange(3 * PAGE)).any()
    assert partitions.argument()["mask"] == 0


def test_unclear_times_are_refused_and_not_remembered(fake_gpu):
    machine, array = fake_gpu(partition_mask=MASK, crowding=50), cupy.zeros(9, np.uint8)
    with pytest.raises(MeasurementError, match="unsteady"):
        map_partitions(array)
    machine.settings.crowding = 0
    assert map_partitions(array).partitions == 2
    machine.settings.crowding = 50
    with pytest.raises(MeasurementError, match="fit no map"):
        map_partitions(array)


def test_the_die_is_timed_once_and_the_array_is_kept(fake_gpu):
    launches, machine = [], fake_gpu(partition_mask=MASK)
    machine.before_launch = launches.append
    arrays = [cupy.zeros(9, np.uint8) for _ in range(2)]
    maps, alive = [map_partitions(array) for array in arrays], weakref.ref(arrays[0])
    del arrays
    gc.collect()
    assert (launches.count("time_die"), launches.count("time_pages")) == (1, len(maps))
    assert alive() is not None


@pytest.mark.parametrize("offsets", [[-1], [100], [0.5], np.array([2**63], np.uint64)], ids=str)
def test_offsets_outside_the_array_are_refused(fake_gpu, offsets):
    fake_gpu(partition_mask=MASK)
    with pytest.raises(InputError, match="offsets must"):
        map_partitions(cupy.zeros(100, np.uint8)).partition_of(offsets)


def test_what_a_map_keeps_is_not_from_the_callers_pool(fake_gpu, monkeypatch):
    fake_gpu(partition_mask=MASK)
    array, pooled, zeros = cupy.zeros(70 * PAGE, np.uint8), [], cupy.zeros

    def recording(*arguments):
        pooled.append(weakref.ref(made := zeros(*arguments)))
        return made

    monkeypatch.setattr(cupy, "zeros", recording)
    partitions = map_partitions(array)
    gc.collect()
    assert partitions.argument()["flips"] != 0
    assert pooled
    assert all(alive() is None for alive in pooled)


def test_the_callers_context_is_left_as_it_was(fake_gpu, monkeypatch):
    machine = fake_gpu(partition_mask=MASK)
    monkeypatch.delattr(cupy.cuda, "Device")
    map_partitions(cupy.zeros(9, np.uint8))
    with on_device(1):
        assert machine.device == 1
    assert machine.device == 0
    with on_device(0):
        machine.device = 1  # Another context, as the cudaSetDevice in CuPy's `get` makes current.
    assert machine.device == 0


def test_a_new_thread_keeps_the_context_of_its_current_device(fake_gpu, monkeypatch):
    machine = fake_gpu()
    machine.device = None
    monkeypatch.setattr(
        driver(), "cuCtxGetDevice", lambda: (machine.device is None, machine.device)
    )
    monkeypatch.setattr(cupy.cuda.runtime, "getDevice", lambda: machine.device or 0)
    for index, left_with in ((1, None), (0, 0)):
        with on_device(index):
            assert machine.device == index
        assert machine.device == left_with


def test_each_shard_lies_in_its_partition(fake_gpu):
    fake_gpu(partition_mask=MASK)
    shards = allocate_shards(50_001, np.int64)
    positions = [shards.positions(partition).get() for partition in (0, 1)]
    assert len(np.unique(positions)) == 2 * 50_001
    assert np.max(positions) < shards.array.size
    for partition in (0, 1):
        assert (planted_homes(shards.array, 8 * positions[partition]) == partition).all()


@pytest.mark.parametrize(("length", "dtype"), [(0, "i4"), (2.5, "i4"), (10, "S3")])
def test_shards_that_cannot_be_made_are_refused(fake_gpu, length, dtype):
    fake_gpu(partition_mask=MASK)
    with pytest.raises(InputError, match="must"):
        allocate_shards(length, dtype)
