"""Measure what is missing on every GPU of this cluster node, all GPUs at once."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from l2atlas import files
from l2atlas.errors import GpuError, MeasurementError
from l2atlas.gpu.devices import visible_devices
from l2atlas.observations import catalog
from l2atlas.observations.catalog import Key
from l2atlas.pipeline import layout
from l2atlas.pipeline.cluster import slurm
from l2atlas.pipeline.state import attempts, hosts, receipts
from l2atlas.pipeline.state.request import Request
from l2atlas.pipeline.state.stored import Stored
from l2atlas.progress import say


def node(
    node: str, request: dict[str, Any], exclude: list[str], allow_busy: bool, started: str
) -> None:
    slurm.require_running_on(node)
    wanted = Request(**request)
    host = hosts.record(node, visible_devices(), slurm.configured_gpus(node))
    stored = Stored(shipped=False, exclude=exclude, devices=host.gpus)

    def measure_gpu(device: str) -> bool:
        files.remove_leftovers(catalog.RAW / device / wanted.run)
        due = [key for key in wanted.keys(device) if not wanted.met_by(stored, key)]
        for key in due:
            attempts.record(key, "unfinished")
        succeeded = [_probe(key, wanted, allow_busy, started) for key in due]
        return all(succeeded)

    with ThreadPoolExecutor(len(host.gpus) or 1) as pool:
        complete = dict(zip(host.gpus, pool.map(measure_gpu, host.gpus), strict=True))
    if lacking := [device for device in host.gpus if not complete[device]]:
        raise MeasurementError(f"{node}: not everything was measured on {', '.join(lacking)}")
    if host.fault:
        raise GpuError(
            f"{node}: {host.fault}. Run `l2atlas devices` there. If your site grants GPUs only on "
            "request, add `--set-resources measure_node:gres=gpu:N`."
        )


def _probe(key: Key, wanted: Request, allow_busy: bool, started: str) -> bool:
    """Run the same command as the rule for a local GPU, and return whether it succeeded."""
    options = asdict(key) | {
        "seed": wanted.seed,
        "settings": json.dumps(wanted.settings[key.experiment]),
        "allow-busy": json.dumps(allow_busy),
        "receipt": receipts.path_of(key, started),
    }
    command = [sys.executable, "-m", "l2atlas.pipeline.jobs", "probe"]
    command += [f"--{name}={value}" for name, value in options.items()]
    log = Path(layout.probe_log(key.experiment).format(**asdict(key), started=started))
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        succeeded = subprocess.run(command, stdout=output, stderr=output).returncode == 0
    outcome = "measured" if succeeded else f"failed; see {log}"
    say(f"{key.device}, {key.experiment}, repeat {key.repeat}: {outcome}")
    return succeeded
