"""The analysis on planted times, the search for a baseline, and the probe."""

from itertools import product

import numpy as np
import pytest

from l2atlas.arrays import flatten_grid, stack_rows
from l2atlas.experiments.locality import probe
from l2atlas.experiments.locality.replays import watts_between_steps
from l2atlas.experiments.locality.spec import CASES, EXPERIMENT, HEADLINE_BATCH, Settings
from l2atlas.experiments.locality.tuning import BUILDS, tune
from l2atlas.experiments.locality.workloads import sizes_of
from l2atlas.experiments.shared.probing import Measurement, observe
from l2atlas.observations import store
from l2atlas.ops import kernels
from l2atlas.ops.choice import partitioned_variant, plain_variant
from l2atlas.ops.kernels import KernelVariant
from tests.experiment_runs import analysed, figure_names, planted_gpu, run, said
from tests.fake_gpu.probes import observed
from tests.ops.card import L2, Card

SIZES = (0.3, 0.8, 0.9, 1.1, 1.3, 1.6, 16)
FACTS = {
    "first_map_seconds": 0.01,
    "map_bytes": 2**33,
    "map_seconds": [0.0008, 0.0008],
    "library": "PyTorch 2",
    "lines_by_cycles": {"near": [[290, 500], [97, 3]], "far": [[300, 490], [2, 98]]},
}


def planted(monkeypatch, tmp_path, speedup, batch=HEADLINE_BATCH):
    """The plain kernel takes 30 us, and the library 40. `speedup(op, size)` is the op's."""
    rng, parts = np.random.default_rng(0), []
    for case in CASES:
        for size in SIZES:
            gain = speedup(case.op, size)
            times = {"plain": 30e-6, "library": 40e-6, "ops": 30e-6 / gain}
            if size < 2:
                times |= {"partitioned": times["ops"], "swapped": 50e-6}
            variants = {"partitioned": "with a map", "ops": "with a map" * (gain > 1)}
            rows = [
                probe._rows("time", name, variants.get(name, ""), own * rng.normal(1, 0.003, 8))
                for name, own in times.items()
            ]
            if size == case.band[0]:
                rows += [probe._rows("map", "ops", "", [0.001])]
                rows += [probe._rows("host", name, "", [1e-5]) for name in ("ops", "library")]
                rows += [probe._rows("energy", "ops", "", [times["ops"]] * 2, [400, 400])]
            point = {"op": case.op, "table_permille": round(1000 * size), "batch": batch}
            parts += [flatten_grid(**point, **own) for own in rows]
    monkeypatch.setattr(probe, "probe", lambda job: [Measurement(stack_rows(parts), FACTS)])
    return run("locality", planted_gpu(), tmp_path)


def test_planted_gains_losses_and_costs_are_recovered(monkeypatch, tmp_path):
    gains = {("take", size): 1.5 for size in (0.8, 0.9, 1.1)}
    gains |= {("scatter_add", 0.8): 1.4, ("scatter_add", 0.9): 1.2, ("embedding_bag", 16): 0.9}
    result = planted(monkeypatch, tmp_path, lambda *point: gains.get(point, 1))
    expected = {
        "locality_lookup_speedup": 1.5,
        "locality_scatter_speedup": 1.3,
        "locality_bag_speedup": 1,
        "locality_worst_speedup": 0.9,
        "locality_worst_speedup_over_library": 1.2,
        "partition_map_seconds_per_gib": 1e-4,
        "partition_map_wrong_lines": 5,
    }
    assert {n: result.findings.value(n) for n in expected} == pytest.approx(expected, rel=0.01)
    assert result.findings.tables["bands"][0]["due_to_partitions"] == pytest.approx(3 / 8, abs=0.01)
    assert "0.90x the speed of the best kernel without a map (`embedding_bag`)" in said(result)
    costs = {row["op"]: row for row in result.findings.tables["costs"]}
    assert costs["take"]["calls_to_repay"] == pytest.approx(100, abs=2)
    assert costs["take"]["ops_uj"] == pytest.approx(8000)
    assert costs["embedding_bag"]["calls_to_repay"] is None
    assert figure_names(result) == list(EXPERIMENT.figures)


def test_noise_alone_is_no_gain(monkeypatch, tmp_path):
    result = planted(monkeypatch, tmp_path, lambda *_: 1)
    for case in CASES:
        speedup = result.findings.quantity(case.quantity)
        assert speedup.low < 1 < speedup.high
    assert {row["due_to_partitions"] for row in result.findings.tables["bands"]} == {0}


def test_another_batch_gives_no_headline(monkeypatch, tmp_path):
    result = planted(monkeypatch, tmp_path, lambda *_: 1.2, batch=4096)
    assert [result.findings.value(case.quantity) for case in CASES] == [None] * 3
    assert result.findings.value("locality_worst_speedup") == pytest.approx(1.2, rel=0.01)


def test_the_search_finds_a_variant_that_differs_in_every_way():
    best = KernelVariant(False, 8, 1024, passes=3, apart=True, kept=0.6, through_l1=False)
    tried = tune(
        "take",
        KernelVariant(),
        1.3,
        lambda own: 1 + sum(a != b for a, b in zip(own, best, strict=True)),
    )
    assert next(iter(tried)) == best


def test_the_search_gives_up_on_passes_only_once_they_clearly_lose():
    losing = tune("take", KernelVariant(), 0.1, lambda own: own.passes if own.apart else 1)
    assert {own.passes for own in losing if own.apart} == {2}
    dipping = tune("take", KernelVariant(), 0.1, lambda own: {1: 1, 8: 0.9}.get(own.passes, 1.07))
    assert next(iter(dipping)).passes == 8


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_every_kernel_of_the_sweep_is_compiled_ahead(monkeypatch, case):
    card, settings, compiled = Card(), Settings(), []
    monkeypatch.setattr(kernels, "cached_cubin", lambda file, _, macros: compiled.append(macros))
    largest = sizes_of(case, int(max(settings.table_sizes) * L2), max(settings.batches))
    kernels.compile_ahead(card, [(largest, variant) for variant in BUILDS])
    rng, needed = np.random.default_rng(0), set()
    for size, batch in product(settings.table_sizes, settings.batches):
        sizes = sizes_of(case, int(size * L2), batch)
        tried = tune(
            case.op, plain_variant(card.device, sizes), size, lambda _: rng.uniform(1, 1.2)
        )
        variants = [*tried, partitioned_variant(card.device, sizes)]
        needed |= {kernels.defines(card, sizes, variant) for variant in variants}
    assert needed <= set(compiled)
    assert len(set(compiled)) == len(compiled)


def test_power_comes_from_whole_steps_of_the_counter():
    seconds = np.arange(30, 550) / 1000
    millijoules = np.arange(30, 550) // 100 * 40_000 + 7
    assert watts_between_steps(np.c_[millijoules, seconds]) == pytest.approx([400] * 3)
    assert not len(watts_between_steps(np.array([(None, 0), (None, 1)], float)))


def test_a_gpu_with_one_partition_is_not_supported(fake_gpu, tmp_path):
    fake_gpu(partitions=1)
    assert "one partition" in observed("locality", tmp_path).provenance.unsupported


def test_on_a_real_gpu_the_map_holds_and_swapping_loses(probe_job, tmp_path):
    *_, (provenance, columns) = observe(probe_job("locality"))
    if provenance.unsupported:
        pytest.skip(provenance.unsupported)
    result = analysed("locality", store.save(tmp_path, provenance, columns, EXPERIMENT.columns))
    assert result.findings.value("partition_map_wrong_lines") == 0
    assert all(row["swapped"] < row["partitioned"] for row in result.findings.tables["bands"])
