import json
import re
from dataclasses import replace

import numpy as np
import pytest

from l2atlas.config import load_config
from l2atlas.experiments.bandwidth.rates import bus_gb_per_s
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.gpu.devices import visible_devices
from l2atlas.gpu.exclusive import exclusive_gpu
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.paths import SHIPPED
from l2atlas.pipeline.jobs.analyse import analyse_die
from l2atlas.report.simulators.writing import write_die
from tests.experiment_runs import run
from tests.fake_gpu.kernels.traffic import PORTS
from tests.planted_hash import plant_in, planted_hash
from tests.project import ROOT

DOCS = (ROOT / "docs/simulators.md").read_text()
OF_SETS = ("cache", "address_map")


def shipped(experiment, *patterns, die="h200-3115013b"):
    paths = [path for name in patterns for path in (SHIPPED / die / "default").glob(f"{name}.*t")]
    return analyse_die(experiment, getattr(load_config(), experiment).analysis, 1, paths)


@pytest.fixture(scope="module")
def h200(tmp_path_factory):
    """As the export gets them: through their files."""
    results = {
        "map": shipped("map", "map.0"),
        "second_map": shipped("map", "map.1"),
        "other_die": shipped("map", "map.0", die="h200-8b826925"),
        "hierarchy": shipped("hierarchy", "hierarchy"),
    }
    path = tmp_path_factory.mktemp("models") / "model.json"
    for name, result in results.items():
        result.save(path)
        results[name] = result.load(path)
    return results


@pytest.fixture
def exported(tmp_path):
    def export(*results):
        write_die(results, tmp_path / "out")
        folder = tmp_path / "out" / results[0].device / results[0].run
        return json.loads((folder / "die.json").read_text()), (folder / "accel-sim.config")

    return export


def options_in(path):
    """As Accel-Sim reads them."""
    words = re.sub("#.*", "", path.read_text()).split()
    return dict(zip(words[::2], words[1::2], strict=True))


def test_the_parts_of_a_planted_die_fit_together(fake_gpu, tmp_path, exported):
    machine = fake_gpu(slices=12)
    plant_in(machine, planted_hash(3, 13, 4, 12))
    with exclusive_gpu(visible_devices()[0]) as gpu:
        small = {"training_pages": 12, "test_pages": 32, "serial_lines": 240, "map_trials": 1}
        mapped = run("map", gpu, tmp_path, lines=240)
        hashed = run("slice_hash", gpu, tmp_path, **small)
        rates = run("bandwidth", gpu, tmp_path, timing_sms=2, clusters=16, window_us=20000)
    rates.findings.model["paths"]["dram"] = {"limit_gb_per_s": 3000}  # The fake GPU has no bus.
    die, config = exported(mapped, hashed, rates)
    assert set(die["absent"]) == {"sm_groups", "partition_hash", "level_latency", *OF_SETS, "tlb"}
    assert die["sms"]["id"] == machine.die.sms.tolist()

    offsets = np.arange(0, machine.settings.page_bytes, 128)
    planted = machine.die.cycles["load"][:, machine.memory.slice_of((77 << 20) + offsets)]
    slices = SliceHash.from_plain(die["slice_hash"]).under_every_key(offsets).T
    by_key = np.array(die["l2_latency"]["load"])[:, slices]
    assert np.abs(by_key - planted[:, None]).max(axis=(0, 2)).min() < 0.5

    core, crossbar, l2, _ = map(float, options_in(config)["-gpgpu_clock_domains"].split(":"))
    assert (core, crossbar) == (machine.settings.mhz, l2)
    assert 32 * l2 == pytest.approx(PORTS.slice * core, rel=0.01)
    assert not [key for key in {*die, *options_in(config)} if f"`{key}`" not in DOCS]


def test_a_shipped_die_says_what_it_lacks(h200, exported):
    die, config = exported(h200["map"], h200["hierarchy"])
    assert {name for name, part in die.items() if part is None} == set(die["absent"])
    assert "no result of `slice_hash`" in die["absent"]["slice_hash"]
    assert np.shape(die["l2_latency"]["atomic"]) == (132, 94)
    options = options_in(config)
    assert options == {name: str(value) for name, value in die["accel_sim"]["options"].items()}
    assert options["-gpgpu_cache:dl2"] == "S:256:128:20,L:B:m:L:X,A:384:4,32:0,32"
    assert "# Assumed: sets, ways and LRU, since there is no result" in config.read_text()
    assert "-gpgpu_memory_partition_indexing" not in options
    hit = int(options["-gpgpu_l1_latency"]) + int(options["-gpgpu_l2_rop_latency"])
    assert hit == pytest.approx(np.mean(die["l2_latency"]["load"]), abs=1)
    assert "# Not set, clocks: there is no result of `bandwidth`" in config.read_text()
    assert not [name for name in options if f"`{name}`" not in DOCS]


def test_each_partition_gets_equally_many_channels(h200, exported):
    die, config = exported(h200["map"])
    assert die["slices"]["count"] == 94
    assert options_in(config)["-gpgpu_n_mem"] == "48"
    assert "# Assumed: 96 slices for the measured 94" in config.read_text()


@pytest.mark.parametrize(
    ("bus_bits", "driver_mhz", "expected"),
    # An RTX 3070 and a V100, as Accel-Sim configures them, and an A100's smallest MIG instance.
    [(256, 7001, 3500.5), (4096, 850, 850), (640, 1215, 1215)],
)
def test_the_dram_clock_is_the_tuners(h200, exported, bus_bits, driver_mhz, expected):
    limit = bus_gb_per_s({"memory_bus_bits": bus_bits, "memory_khz": 1e3 * driver_mhz})
    paths = {"slice": {"gb_per_s": 50}, "dram": {"limit_gb_per_s": limit}}
    model = {"sm_mhz": 1500, "memory_mhz": driver_mhz, "paths": paths}
    _, config = exported(
        replace(h200["map"], experiment="bandwidth", findings=Findings(model=model))
    )
    dram = options_in(config)["-gpgpu_clock_domains"].split(":")[-1]
    assert float(dram) == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(
    ("sets", "ways", "policy", "option", "assumed"),
    [
        (320, 16, "lru", "S:256:128:20,L:B:m:L:X,", ["256 sets of 20 ways for 320 of 16"]),
        (64, 8, "fifo", "S:64:128:8,F:B:m:L:P,", []),
        (512, 4, "tree_plru", "S:512:128:4,L:B:m:L:X,", ["LRU for the measured tree_plru"]),
    ],
)
def test_measured_sets_replace_assumed_ones(h200, exported, sets, ways, policy, option, assumed):
    rules = {"ways": ways, "policy": policy}
    model = {"sets": sets, "rules": rules, "address_map": None, "no_hash": "no form fits"}
    measured = replace(h200["map"], experiment="sets", findings=Findings(model=model))
    die, config = exported(h200["map"], measured)
    assert (die["cache"]["sets"], die["cache"]["ways"]) == (sets, ways)
    assert "no form fits" in die["absent"]["address_map"]
    assert options_in(config)["-gpgpu_cache:dl2"].startswith(option)
    assert die["accel_sim"]["assumed"][1:] == assumed


def test_the_set_hash_and_the_tlb_reach_the_file(h200, exported):
    model = {"sets": 8, "rules": {"ways": 4, "policy": "lru"}, "address_map": {"partner": [1, 0]}}
    sets = Findings([Quantity("set_hash_accuracy", "fraction", 0.999)], model=model)
    levels = [{"level": 1, "entries": 16}]
    die, _ = exported(
        replace(h200["map"], experiment="sets", findings=sets),
        replace(h200["map"], experiment="tlb", findings=Findings(tables={"levels": levels})),
    )
    assert die["address_map"] == {"partner": [1, 0], "accuracy": 0.999}
    assert die["tlb"] == {"levels": levels}


def hash_over(mapped, slices, clock=1.0):
    """A hash whose row `s` is slice `s`, with the latencies of these slices of a map."""
    table = np.repeat(np.arange(len(slices))[:, None], 2, axis=1)
    cycles = mapped.findings.model["cycles"]
    model = {
        "hash": SliceHash(1 << 21, 12, (256,), table).to_plain(),
        "cycles": {op: clock * np.array(table)[:, slices] for op, table in cycles.items()},
    }
    return replace(mapped, experiment="slice_hash", findings=Findings(model=model))


@pytest.mark.parametrize("clock", [1.0, 0.9])
def test_the_hash_gets_the_slice_numbers_of_the_map(h200, exported, clock):
    order = np.random.default_rng(0).permutation(94)
    die, _ = exported(h200["map"], hash_over(h200["second_map"], order, clock))
    named = np.array(die["l2_latency"]["atomic"])[:, np.array(die["slice_hash"]["table"])[:, 0]]
    expected = np.array(h200["second_map"].findings.model["cycles"]["atomic"])[:, order]
    assert np.sqrt(np.mean((named - expected) ** 2, axis=0)).max() < 0.2


@pytest.mark.parametrize(
    ("source", "slices"),
    [("second_map", range(93)), ("second_map", [0, *range(93)]), ("other_die", range(94))],
)
def test_a_hash_of_other_slices_is_left_out(h200, exported, source, slices):
    die, _ = exported(h200["map"], hash_over(h200[source], list(slices)))
    assert die["slice_hash"] is None
    assert "cannot all be paired" in die["absent"]["slice_hash"]


def test_warnings_reach_both_files_and_stay_comments(h200, exported):
    unresolved = replace(h200["map"].findings, quantities=[Quantity("slices_resolved", "", 0)])
    die, config = exported(
        replace(h200["map"], findings=unresolved, disturbed="it was busy\n-gpgpu_n_mem 1"),
        replace(h200["hierarchy"], findings=Findings(), unsupported="too small"),
    )
    assert len(die["warnings"]) == 2
    assert "not supported: too small" in die["absent"]["level_latency"]
    assert "it was busy" in config.read_text()
    assert set(options_in(config)) == {"-gpgpu_n_clusters", "-gpgpu_n_cores_per_cluster"}
