"""The analysis on planted times, the search for a baseline, and the probe."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from l2atlas.arrays import flatten_grid, stack_rows
from l2atlas.experiments.locality import probe
from l2atlas.experiments.locality.replays import watts_between_steps
from l2atlas.experiments.locality.spec import CASES, DATA, EXPERIMENT, HEADLINE_BATCH, Settings
from l2atlas.experiments.locality.tuning import tune
from l2atlas.experiments.locality.workloads import Point
from l2atlas.experiments.shared.probing import Measurement, observe
from l2atlas.mapping import partition_probe
from l2atlas.observations import store
from l2atlas.ops import choice, kernels, table_maps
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


def planted(monkeypatch, tmp_path, speedup, batch=HEADLINE_BATCH, facts=FACTS):
    """The plain kernel takes 30 us, and the library 40. `speedup(op, size)` is the op's.

    From Python the op takes 5 us longer, and with Zipf indices 10.
    """
    rng, parts = np.random.default_rng(0), []
    for case in CASES:
        for size in SIZES:
            gain = speedup(case.op, size)
            times = {"plain": 30e-6, "library": 40e-6, "ops": 30e-6 / gain}
            if facts["lines_by_cycles"]:
                times |= {"partitioned": times["ops"], "swapped": 50e-6}
            variants = {"partitioned": "with a map", "ops": "with a map" * (gain > 1)}
            rows = [
                probe._rows("time", name, variants.get(name, ""), each * rng.normal(1, 0.003, 8))
                for name, each in times.items()
            ]
            for data, (series, delay) in product(DATA, (("graph", 0), ("eager", 5e-6))):
                seconds = times["ops"] + delay + 10e-6 * (data.zipf_exponent > 0)
                rows += [probe._rows(series, "ops", data.name, [seconds] * 8)]
                rows += [probe._rows(series, "library", data.name, [40e-6] * 8)]
            if size == case.band[0]:
                rows += [probe._rows("map", "ops", "", [0.001])]
                rows += [probe._rows("host", name, "", [1e-5]) for name in ("ops", "library")]
                rows += [probe._rows("energy", "ops", "", [times["ops"]] * 2, [400, 400])]
            point = {"op": case.op, "table_permille": round(1000 * size), "batch": batch}
            parts += [flatten_grid(**point, **part) for part in rows]
    monkeypatch.setattr(probe, "probe", lambda job: [Measurement(stack_rows(parts), facts)])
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
        "locality_worst_speedup_over_library": 40 / 43.33,
        "locality_eager_lookup_speedup": 1.6,
        "locality_worst_eager_excess": 6.33e-6,
        "partition_map_seconds_per_gib": 1e-4,
        "partition_map_wrong_lines": 5,
    }
    assert {n: result.findings.value(n) for n in expected} == pytest.approx(expected, rel=0.01)
    assert result.findings.tables["bands"][0]["due_to_partitions"] == pytest.approx(3 / 8, abs=0.01)
    assert "the best kernel without a map (`embedding_bag`)" in said(result)
    calls = {(row["op"], row["data"]): row for row in result.findings.tables["calls"]}
    assert calls["take", "float32, Zipf"]["graph_best"] == pytest.approx(40 / 30)
    assert calls["take", "float32, Zipf"]["eager_worst"] == pytest.approx(40 / 45)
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
    best = KernelVariant(False, 8, 1024, passes=3, apart=True, kept=0.6)
    tried = tune(
        "take",
        KernelVariant(),
        1.3,
        lambda variant: 1 + sum(a != b for a, b in zip(variant, best, strict=True)),
    )
    assert next(iter(tried)) == best


def test_the_search_gives_up_on_passes_only_once_they_clearly_lose():
    losing = tune(
        "take", KernelVariant(), 0.1, lambda variant: variant.passes if variant.apart else 1
    )
    assert {variant.passes for variant in losing if variant.apart} == {2}
    dipping = tune(
        "take", KernelVariant(), 0.1, lambda variant: {1: 1, 8: 0.9}.get(variant.passes, 1.07)
    )
    assert next(iter(dipping)).passes == 8


def test_every_kernel_of_the_search_is_compiled_ahead(monkeypatch):
    card, settings, rng = Card(), Settings(), np.random.default_rng(0)
    die = SimpleNamespace(reason=None, fewest_sms=66)
    monkeypatch.setattr(probe, "find_die_partitions", lambda _: die)
    points = [
        Point(*point) for point in product(CASES, settings.table_sizes[::3], settings.batches)
    ]
    ahead = {kernels.defines(card, *build) for build in probe._builds(card, points, [])}
    for point in points:
        sizes = point.sizes(L2)
        start = choice.plain(card.device, sizes)
        tried = tune(sizes.op, start, point.table_size, lambda _: rng.uniform(1, 1.2))
        assert {kernels.defines(card, sizes, variant) for variant in tried} <= ahead


def test_the_wider_sweep_has_tiny_calls_and_those_between_the_batches():
    points = probe.wider_points(Settings(batches=[1 << 16, 1 << 20]), has_bfloat16=False)
    assert {point.batch for point in points} == {1 << bits for bits in range(12, 21, 2)}
    assert {point.data.name for point in points} == {"float32, uniform", "float32, Zipf"}


def test_power_comes_from_whole_steps_of_the_counter():
    seconds = np.arange(30, 550) / 1000
    millijoules = np.arange(30, 550) // 100 * 40_000 + 7
    assert watts_between_steps(np.c_[millijoules, seconds]) == pytest.approx([400] * 3)
    assert not len(watts_between_steps(np.array([(None, 0), (None, 1)], float)))


def test_with_one_partition_the_plain_kernels_are_still_compared(monkeypatch, tmp_path):
    facts = FACTS | {"lines_by_cycles": None, "no_partitions": "L2 acts as one partition"}
    result = planted(monkeypatch, tmp_path, lambda *_: 1, facts=facts)
    assert result.findings.value("partition_map_wrong_lines") is None
    assert result.findings.value("locality_lookup_speedup") == pytest.approx(1, rel=0.01)
    assert "because L2 acts as one partition" in said(result)
    assert figure_names(result) == list(EXPERIMENT.figures)


def test_too_little_free_memory_is_not_supported(fake_gpu, tmp_path):
    fake_gpu()
    assert "free memory" in observed("locality", tmp_path).provenance.unsupported


def measured(job, folder):
    *_, (provenance, columns) = observe(job)
    if provenance.unsupported:
        pytest.skip(provenance.unsupported)
    return analysed("locality", store.save(folder, provenance, columns, EXPERIMENT.columns))


def test_on_a_real_gpu_the_map_holds_and_swapping_loses(probe_job, tmp_path):
    findings = measured(probe_job("locality"), tmp_path).findings
    if findings.model["no_partitions"]:
        pytest.skip(findings.model["no_partitions"])
    assert findings.value("partition_map_wrong_lines") == 0
    assert all(row["swapped"] < row["partitioned"] for row in findings.tables["bands"])


def test_the_sweep_runs_on_a_gpu_that_is_said_to_have_one_partition(
    probe_job, monkeypatch, tmp_path, request
):
    monkeypatch.setitem(partition_probe._REASONS, 1, "it is said to have one")
    for forget in (partition_probe.find_die_partitions.cache_clear, table_maps._known.cache_clear):
        forget()
        request.addfinalizer(forget)
    sweep = measured(probe_job("locality"), tmp_path).findings.exports["sweep"]
    assert {row["partitioned_us"] for row in sweep} == {None}
