"""Job: measure what is missing on every GPU of this cluster node, all GPUs at once."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from l2atlas.errors import GpuError, MeasurementError, exit_on_failure
from l2atlas.gpu.devices import visible_devices
from l2atlas.observations.catalog import Key
from l2atlas.pipeline import attempts, campaign, layout, rosters, slurm
from l2atlas.pipeline.receipts import Order, Stock
from l2atlas.progress import say


def _probe(key: Key, order: Order, flags: Sequence[str]) -> None:
    """In a process of its own, exactly as the rule for a local GPU runs it."""
    names = {"slot": key.device, "run": key.run, "repeat": key.repeat}
    receipt = layout.receipt(key.experiment).format(**names)
    log = Path(layout.log(f"probe_{key.experiment}", "{slot}.{run}.{repeat}").format(**names))
    log.parent.mkdir(parents=True, exist_ok=True)
    request = json.dumps(order.probes[key.experiment])
    command = [sys.executable, "-m", "l2atlas.pipeline.probe", request, *map(str, names.values())]
    with log.open("wb") as output:
        done = subprocess.run([*command, receipt, *flags], stdout=output, stderr=output)
    outcome = f"{attempts.outcome_of(key)}; see {log}" if done.returncode else "measured"
    say(f"{key.device}, {key.experiment}, repeat {key.repeat}: {outcome}")


def _measure_gpu(missing: Sequence[Key], order: Order, flags: Sequence[str]) -> None:
    busy = False
    for key in missing:
        if busy:
            attempts.record(key, "busy")
        else:
            _probe(key, order, flags)
            busy = attempts.outcome_of(key) == "busy"


def measure_node(node: str, order: Order, flags: Sequence[str]) -> list[Path]:
    """The observations that fill the order on every GPU, or an error."""
    slurm.require_running_on(node)
    devices = visible_devices()
    roster = rosters.record_node(node, devices, slurm.configured_gpus(node))
    keys = [key for device in devices for key in order.keys(device.name)]
    for device in devices:
        order.remove_leftovers(device.name)

    stock = Stock()
    missing: dict[str, list[Key]] = {}
    for key in keys:
        if stock.find(key, order):
            attempts.clear(key)
        else:
            attempts.record(key, "unfinished")
            missing.setdefault(key.device, []).append(key)
    with ThreadPoolExecutor(len(missing) or 1) as pool:
        list(pool.map(lambda of_gpu: _measure_gpu(of_gpu, order, flags), missing.values()))

    stock = Stock()
    found = {key: stock.find(key, order) for key in keys}
    if lacking := sorted({key.device for key, path in found.items() if path is None}):
        raise MeasurementError(f"{node}: not everything was measured on {', '.join(lacking)}")
    if not roster.is_whole:
        raise GpuError(
            f"{node}: the job sees {len(devices)} GPUs, and Slurm lists {roster.expected}. Run "
            "`l2atlas devices` there. If your site grants GPUs only on request, add "
            "`--set-resources measure_node:gres=gpu:N`."
        )
    return [path for path in found.values() if path]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("order", type=lambda text: Order(**json.loads(text)))
    parser.add_argument("node")
    parser.add_argument("receipt", type=Path)
    parser.add_argument("--allow-busy", action="store_true")
    args = parser.parse_args()
    observations = measure_node(args.node, args.order, ["--allow-busy"] * args.allow_busy)
    campaign.write_receipt(args.receipt, args.order, observations)


if __name__ == "__main__":
    with exit_on_failure():
        main()
