"""The slice hash of a real GPU. These tests skip where no hash of this form fits."""

import json

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.experiments.slice_hash.scoring import hits
from l2atlas.placement import map_buffer
from l2atlas.sizes import GIB, MIB
from tests.experiment_runs import figure_names, run


@pytest.fixture(scope="module")
def result(gpu, tmp_path_factory):
    """It also leaves the hash in a cache folder of these tests' own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        found = run("slice_hash", gpu, tmp_path_factory.mktemp("raw"))
        if found.unsupported:
            pytest.skip(found.unsupported)
        yield found


def test_the_hash_gives_unseen_pages_their_slices(result):
    value = result.findings.value
    assert min(value("slice_hash_accuracy"), value("buffer_map_by_hash_accuracy")) > 0.99
    assert value("slice_hash_accuracy_shuffled") < 0.5
    assert value("slice_hash_most_lines_per_page") <= 64
    assert figure_names(result) == ["hash"]


def test_it_agrees_with_timing_every_line_and_changes_no_byte(gpu, result):
    contents = np.random.default_rng(0).integers(256, size=7 * MIB, dtype=np.uint8)
    array = gpu.cupy.asarray(contents)[MIB + 77 : -5]
    hashed, timed = map_buffer(array), map_buffer(array, by_hash=False)
    assert (hashed.by_hash, timed.by_hash, hashed.holds()) == (True, False, True)
    assert hits(hashed.slice_of_line, timed.slice_of_line).mean() > 0.97
    assert np.array_equal(array.get(), contents[MIB + 77 : -5])


def test_a_large_buffer_agrees_with_a_map_of_its_end(gpu, result):
    if gpu.cupy.cuda.runtime.memGetInfo()[0] < 6 * GIB:
        pytest.skip("needs 6 GiB of free memory")
    array = gpu.cupy.empty(5 * GIB, np.uint8)
    whole, end = map_buffer(array), map_buffer(array[-64 * MIB :], seed=1)
    assert whole.by_hash
    assert hits(whole.slice_of_line[-len(end.slice_of_line) :], end.slice_of_line).all()


def test_a_wrong_hash_in_the_cache_is_replaced(gpu, result):
    array = gpu.cupy.zeros(40 * MIB, np.uint8)
    before = map_buffer(array)
    [path] = paths.cache_folder().glob("slice-hash-*.json")
    kept = json.loads(path.read_text())
    wrong = json.dumps(kept | {"masks": [mask >> 1 for mask in kept["masks"]]})
    path.write_text(wrong)
    after = map_buffer(array, seed=1)
    assert after.by_hash
    assert path.read_text() != wrong
    assert hits(after.slice_of_line, before.slice_of_line).mean() > 0.999
