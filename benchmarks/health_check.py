"""False alarms and run time of `l2atlas check` on this machine's first GPU, which must be healthy.

python benchmarks/health_check.py FOLDER [RUNS]
"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from l2atlas.gpu.devices import visible_devices
from l2atlas.gpu.exclusive import exclusive_gpu
from l2atlas.gpu.soak import Soak
from l2atlas.health.cards import read_baselines
from l2atlas.health.judging import judge
from l2atlas.health.measuring import check_device
from l2atlas.health.references import read_references

LOAD_SECONDS = 4
RUNS_AFTER_EACH_LOAD = 4


def run_command(label: str, *arguments: str | Path) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "l2atlas", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    said = " ".join((done.stdout + done.stderr).split())
    print(f"{label}: {time.perf_counter() - start:.1f} s, exit {done.returncode}: {said}")


def main(folder: Path, runs: int) -> None:
    device = visible_devices()[0]
    baseline = folder / f"{device.name}.parquet"
    run_command("baseline", "map", "--out", baseline)
    run_command("cold, compiling", "check", "--baseline", baseline)
    run_command("cold", "check", "--baseline", baseline)

    # The other runs share this process, which spares their start-up.
    references = list(read_references().values())
    judge_card = partial(judge, references=references, baselines=read_baselines([baseline]))
    for run in range(runs):
        loaded = run >= runs // 2
        if loaded and (run - runs // 2) % RUNS_AFTER_EACH_LOAD == 0:
            with exclusive_gpu(device) as gpu:
                soak = Soak(gpu, launch_seconds=0.2)
                while soak.seconds < LOAD_SECONDS:
                    soak.burst(lambda: None)
        start = time.perf_counter()
        verdict = check_device(device, judge_card)
        seconds = time.perf_counter() - start
        print(f"{'after load' if loaded else 'idle'}: {seconds:.1f} s, {verdict.status}", end="")
        print(*(f": {finding.message}" for finding in verdict.findings))

    with exclusive_gpu(device) as gpu:
        soak = Soak(gpu, launch_seconds=0.2)
    command = [sys.executable, "-m", "l2atlas", "check", "--baseline", baseline]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as beside:
        while beside.poll() is None and soak.seconds < 30:
            soak.burst(lambda: None)
        said = beside.communicate()[0]
        print(f"beside a busy process: exit {beside.returncode}: {said}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 24)
