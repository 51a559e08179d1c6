"""The whole experiment, from its probe to the cache model, on small planted caches."""

import runpy

import numpy as np
import pytest

import l2atlas
from l2atlas.errors import InputError
from l2atlas.experiments.sets.bench import Bench
from l2atlas.experiments.sets.eviction_sets import find_eviction_sets
from tests.experiment_runs import analysed, figure_names, measure, said
from tests.fake_gpu.probes import observed
from tests.planted_sets import SLICES, SMS, PlantedL2, plug_in
from tests.project import ROOT


def found_on(l2, folder):
    with pytest.MonkeyPatch.context() as patch:
        paths = measure("sets", plug_in(l2, patch), folder, scored_lines=256, scored_accesses=512)
    return analysed("sets", paths[-1])


@pytest.fixture(scope="module")
def lru(tmp_path_factory):
    return found_on(PlantedL2(), tmp_path_factory.mktemp("lru"))


def loaded(result, folder):
    result.save(folder / "models" / result.device / result.run / "sets.json")
    (folder / "tables/sets").mkdir(parents=True)
    sources = f"device,run,origin\n{result.device},{result.run},{result.origin}\n"
    (folder / "tables/sets/sources.csv").write_text(sources)
    return l2atlas.load(folder).cache_model(result.device)


@pytest.fixture(scope="module")
def model(lru, tmp_path_factory):
    return loaded(lru, tmp_path_factory.mktemp("results"))


def shape(result):
    names = "l2_sets_per_slice", "l2_ways", "l2_dirty_ways", "l2_persisting_ways"
    return *map(result.findings.value, names), result.findings.model["rules"]["policy"]


def test_the_structure_and_the_hash_are_recovered(lru):
    assert shape(lru) == (24, 4, 2, 1, "lru")
    assert lru.findings.model["rules"]["fill_bytes"] == 64
    assert lru.findings.value("set_hash_accuracy") == 1
    assert "24 sets of 4 ways" in said(lru)
    assert figure_names(lru) == ["capacity", "accuracy"]


def test_the_model_predicts_every_load_where_its_rivals_do_not(lru):
    traces = {row["trace"]: row for row in lru.findings.tables["traces"]}
    for kind in ("random", "cyclic", "strided", "zipf", "sectors", "hints"):
        assert traces[kind]["model"] == 1, kind
    assert traces["random"]["fully_associative"] < 0.95
    assert traces["random"]["shuffled_sets"] < 0.95
    assert lru.findings.value("cache_model_capacity_error") < 0.03


def test_a_directory_of_copies_is_recovered_and_none_is_invented(lru, tmp_path):
    result = found_on(PlantedL2(ways=6, directory_banks=3, directory_ways=4), tmp_path)
    assert "24 sets of 4 entries" in " ".join(said(result).split())
    assert lru.findings.value("l2_directory_sets") is None


def test_another_shape_and_policy_with_one_partition(tmp_path):
    l2 = PlantedL2(16, 6, "fifo", partitions=1, dirty_ways=3, persisting_ways=2)
    result = found_on(l2, tmp_path)
    assert shape(result) == (16, 6, 3, 2, "fifo")
    assert result.findings.value("set_hash_accuracy") == 1
    assert set(loaded(result, tmp_path).simulate([0, 0])) == {"dram", "near"}


def test_without_a_hash_the_rest_is_still_reported(tmp_path):
    result = found_on(PlantedL2(partitions=1, hashed=False), tmp_path)
    assert shape(result) == (24, 4, 2, 1, "lru")
    assert result.findings.value("cache_model_accuracy") is None
    assert "There is no set hash" in said(result)
    with pytest.raises(InputError, match="has no cache model: no parities"):
        loaded(result, tmp_path)
    assert figure_names(result) == ["capacity", "accuracy"]


@pytest.mark.parametrize("fault", [{"pinned": (2, 5)}, {"strays": 0.004}], ids=str)
def test_other_lines_in_the_cache_do_not_hide_the_sets(fault):
    l2 = PlantedL2(partitions=1, **fault)
    slices, sets, _ = l2.places
    bench = Bench(l2, slices, 4096, np.zeros(SLICES, int), [SMS])
    found = find_eviction_sets(bench, l2.sets * l2.ways, np.random.default_rng(0))
    assert (found.sets, found.ways) == (24, 4)
    assert (sets[found.lines] == sets[found.lines[..., :1]]).all()


def test_random_replacement_is_not_supported(tmp_path):
    result = found_on(PlantedL2(ways=16, sets=8, policy="random", partitions=1), tmp_path)
    assert "evict their oldest line" in result.unsupported


@pytest.mark.parametrize("experiment", ["sets", "tlb"])
def test_a_gpu_with_too_little_shared_memory_is_not_supported(fake_gpu, tmp_path, experiment):
    fake_gpu()
    assert "shared memory" in observed(experiment, tmp_path).provenance.unsupported


def test_located_lines_fill_every_set_evenly(model):
    places = model.locate(np.arange(6 * 24 * 100) * 128)
    assert list(places) == ["partition", "slice", "set"]
    counts = places.value_counts(["slice", "set"])
    assert len(counts) == 6 * 24
    assert 90 < counts.min() <= counts.max() < 110


def test_one_line_more_than_the_ways_makes_a_cycle_miss(model):
    addresses = np.arange(4096) * 128
    same_set = addresses[(model.locate(addresses) == model.locate([0]).iloc[0]).all(axis=1)]
    side = model.locate([0])["partition"][0]
    assert set(model.simulate(np.tile(same_set[:4], 2), partition=side)[4:]) == {"near"}
    assert set(model.simulate(np.tile(same_set[:5], 2), partition=side)) == {"dram"}


def test_a_far_line_is_copied_by_a_load_and_not_by_an_atomic(model):
    other = 1 - model.locate([0])["partition"][0]
    levels = model.simulate([0] * 5, ["load", "load", "atomic", "load", "load"], other)
    assert levels.tolist() == ["dram", "near", "far", "far", "near"]


def test_the_example_finds_that_marking_part_of_a_large_buffer_saves_misses(model):
    example = runpy.run_path(str(ROOT / "examples/evict_first_share.py"))
    none_marked, *_, all_marked = shares = example["predicted_dram_shares"](
        model, 2 * PlantedL2().l2_bytes
    )
    assert none_marked == all_marked == 1
    assert min(shares) < 0.9


def test_an_empty_trace_and_a_huge_address_are_simulated(model):
    assert len(model.simulate([])) == len(model.locate([])) == 0
    assert model.simulate([1 << 40, 0, 1 << 40]).tolist() == ["dram", "dram", "near"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([-128],), "addresses must be"),
        (([1 << 48],), "addresses must be"),
        (([0.5],), "addresses must be"),
        (([[0]],), "addresses must be"),
        (([0], "read"), "no op 'read'"),
        (([0, 128, 256], ["load", "store"]), "one for each address"),
        (([0], "load", 2), "from 0 to 1"),
        (([0], "load", -1), "from 0 to 1,"),
    ],
)
def test_bad_input_is_refused(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.simulate(*arguments)
