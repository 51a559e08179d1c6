"""The library and its header, on a real GPU."""

import gc
import re
import runpy
import subprocess
import sys
import weakref

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.errors import InputError
from l2atlas.mapping import fast_map
from l2atlas.placement import header, map_buffer, plan_tasks

KERNELS = r"""
extern "C" __global__ void by_thread(l2atlas::Plan plan, unsigned* runs, unsigned* sms) {
  l2atlas::for_each_task(plan, [&](unsigned task) {
    atomicAdd(runs + task, 1);
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sms[task]));
    __nanosleep(2000);
  });
}
extern "C" __global__ void by_warp(l2atlas::Plan plan, unsigned* runs, unsigned*) {
  l2atlas::for_each_task<32>(plan, [&](unsigned task) { atomicAdd(runs + task, 1); });
}
extern "C" __global__ void write_late(unsigned* words, unsigned count) {
  for (int nap = 0; nap < 200; ++nap) __nanosleep(500000);
  for (unsigned i = 0; i < count; ++i) words[i] = 7;
}
"""


@pytest.fixture(scope="module")
def module(gpu):
    return gpu.cupy.RawModule(code=header() + KERNELS)


@pytest.fixture(scope="module")
def layout(gpu):
    return map_buffer(gpu.cupy.zeros(2 << 20, np.uint8))


def run_plan(gpu, module, plan, name, grid, block, shares, launches=1):
    runs, sms = gpu.cupy.zeros((2, max(1, len(plan.sm_of_task))), np.uint32)
    for _ in range(launches):
        module.get_function(name)(grid, block, (plan.argument(shares), runs, sms))
    return runs.get()[: len(plan.sm_of_task)], sms.get()


@pytest.mark.parametrize("tasks", [0, 1, 5000])
@pytest.mark.parametrize(
    ("grid", "block", "shares"),
    [((1,), (1,), 1), ((7,), (33,), 3), ((3, 5, 9), (8, 4, 2), 1), ((4000,), (256,), 8)],
)
def test_each_task_runs_once_wherever_blocks_land(gpu, module, layout, tasks, grid, block, shares):
    plan = plan_tasks(layout, layout.lines()[:tasks])
    runs, _ = run_plan(gpu, module, plan, "by_thread", grid, block, shares, launches=3)
    assert (runs == 3).all()


def test_a_warp_shares_a_task(gpu, module, layout):
    plan = plan_tasks(layout, layout.lines()[:1000])
    assert (run_plan(gpu, module, plan, "by_warp", (50,), (100,), 2)[0] == 32).all()


def test_tasks_run_on_their_planned_sm(gpu, module, layout):
    plan = plan_tasks(layout, layout.lines())
    _, sms = run_plan(gpu, module, plan, "by_thread", (len(layout.sms),), (1,), 1)
    assert np.mean(sms == plan.sm_of_task) > 0.9


def test_a_plan_serves_graph_replays_between_launches_of_other_shapes(gpu, module, layout):
    plan, stream = plan_tasks(layout, layout.lines()), gpu.cupy.cuda.Stream()
    kernel = module.get_function("by_thread")
    arguments = plan.argument(), *gpu.cupy.zeros((2, len(plan.sm_of_task)), np.uint32)
    with stream:
        stream.begin_capture()
        kernel((5000,), (256,), arguments)
        graph = stream.end_capture()
        for blocks in range(1, 201):
            graph.launch()
            graph.launch()
            kernel((blocks,), (1024,), arguments)
        assert (arguments[1].get() == 600).all()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        ("blocks_return", "every block must call"),
        ("threads_return", "every thread must call"),
        ("two_calls", "one plan at once"),
        ("two_streams", "one plan at once"),
        ("two_graph_instances", "one plan at once"),
    ],
)
def test_a_misused_plan_stops_the_launch(gpu, misuse, message):
    # A failed assertion ends the CUDA context, so each case needs a process.
    command = [sys.executable, "-m", "tests.placement.misuse_plan", misuse]
    done = subprocess.run(
        command, cwd=paths.ROOT, capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode != 0
    assert message in done.stdout + done.stderr


def test_contents_stay_and_the_map_keeps_its_buffer(gpu):
    contents = np.random.default_rng(0).integers(256, size=1 << 20, dtype=np.uint8)
    array = gpu.cupy.asarray(contents)[3:]
    alive, mapped = weakref.ref(array), map_buffer(array)
    del array
    gc.collect()
    assert mapped.holds()
    assert np.array_equal(alive().get(), contents[3:])


def test_a_map_of_other_lines_does_not_hold(gpu):
    mapped = map_buffer(gpu.cupy.zeros(1 << 20, np.uint8))
    np.random.default_rng(0).shuffle(mapped.slice_of_line)
    assert mapped.holds() is False


def test_mapping_waits_for_the_callers_stream(gpu, module):
    words, stream = gpu.cupy.zeros(4096, np.uint32), gpu.cupy.cuda.Stream(non_blocking=True)
    with stream:
        module.get_function("write_late")((1,), (1,), (words, np.uint32(len(words))))
    map_buffer(words, stream=stream)
    assert stream.done
    assert (words.get() == 7).all()


def test_the_serial_fallback_gives_the_same_map(gpu, monkeypatch):
    array = gpu.cupy.zeros(64 * 128, np.uint8)
    fast = map_buffer(array)
    monkeypatch.setattr(fast_map, "TOLERANCE", 0.0)
    slow = map_buffer(array)
    fast_cycles, slow_cycles = (m.cycles["atomic"][:, m.slice_of_line] for m in (fast, slow))
    assert slow._fast_map.serial
    assert np.sqrt(np.mean((fast_cycles - slow_cycles) ** 2)) < 0.5


def test_managed_and_strided_memory_are_refused(gpu):
    managed = gpu.cupy.ndarray(8, np.uint8, gpu.cupy.cuda.malloc_managed(8))
    with pytest.raises(InputError, match="managed"):
        map_buffer(managed)
    with pytest.raises(InputError, match="contiguous"):
        map_buffer(gpu.cupy.zeros(1024)[::2])


def test_a_pytorch_tensor_is_accepted(gpu):
    torch = pytest.importorskip("torch")
    tensor = torch.ones(512, 512, device="cuda", dtype=torch.bfloat16, requires_grad=True)
    mapped = map_buffer(tensor.T, stream=torch.cuda.Stream())
    assert mapped.size == 2 * tensor.numel()
    assert mapped.holds()
    assert bool((tensor == 1).all())
    with pytest.raises(InputError, match="host memory"):
        map_buffer(torch.ones(1024).pin_memory())


def test_a_parameter_that_was_converted_has_moved(gpu):
    torch = pytest.importorskip("torch")
    for trainable in (True, False):
        layer = torch.nn.Linear(256, 256, device="cuda").requires_grad_(trainable)
        mapped = map_buffer(layer.weight)
        assert mapped.holds()
        layer.to(torch.float16)
        assert mapped.holds() is False


def test_float8_and_steps_on_the_gpu_are_accepted(gpu):
    torch = pytest.importorskip("torch")
    mapped = map_buffer(torch.zeros(4096, device="cuda").to(torch.float8_e4m3fn))
    assert mapped.size == 4096
    offsets, steps = mapped.lines(), np.arange(32)
    expected = plan_tasks(mapped, offsets, steps=steps).sm_of_task
    for on_gpu in (gpu.cupy.asarray(steps), torch.tensor(steps, device="cuda").bfloat16()):
        assert np.array_equal(plan_tasks(mapped, offsets, steps=on_gpu).sm_of_task, expected)


def test_a_small_buffer_has_the_partitions_of_a_large_one(gpu, layout):
    small = map_buffer(gpu.cupy.zeros(4096, np.uint8))
    assert np.array_equal(small.partition_of_sm, layout.partition_of_sm)


def test_an_argument_outlives_its_plan(gpu, module, layout):
    argument = plan_tasks(layout, layout.lines()).argument()
    gc.collect()
    runs, sms = (gpu.cupy.zeros(len(layout.lines()), np.uint32) for _ in range(2))
    module.get_function("by_thread")((len(layout.sms),), (32,), (argument, runs, sms))
    assert (runs.get() == 1).all()


@pytest.mark.parametrize(
    ("name", "size"),
    [("sharded_counters", {"items": 100_003}), ("list_lookups", {"share_of_l2": 0.05})],
)
def test_an_example_agrees_with_the_cpu(gpu, name, size):
    race = runpy.run_path(str(paths.ROOT / "examples" / f"{name}.py"))["run"](trials=2, **size)
    assert (race.with_map.seconds > 0).all()  # `run` raises if a result is wrong.


def test_the_code_in_the_manual_runs(gpu, capsys):
    page = (paths.ROOT / "docs" / "slice-plans.md").read_text()
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "threads_per_sm=1" in capsys.readouterr().out
