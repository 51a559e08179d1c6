"""Run one probe on one GPU, store what it yields, and leave a receipt."""

from pathlib import Path
from typing import Any

from l2atlas.experiments import describe
from l2atlas.experiments.shared.probing import ProbeJob, observe
from l2atlas.gpu.devices import find_device, sleep_while_waiting, visible_devices
from l2atlas.gpu.exclusive import exclusive_gpu
from l2atlas.observations import catalog, store
from l2atlas.pipeline.state import attempts, receipts
from l2atlas.progress import say
from l2atlas.settings import Timing


def probe(
    experiment: str,
    device: str,
    run: str,
    repeat: int,
    seed: int,
    settings: dict[str, Any],
    allow_busy: bool,
    receipt: Path,
) -> None:
    """`settings` are in the form in which an observation stores them."""
    spec, timing = describe(experiment), Timing(**settings.pop("timing"))
    found = find_device(visible_devices(), device)
    key = catalog.Key(found.name, run, experiment, repeat)
    with attempts.attempting(key), exclusive_gpu(found, allow_busy=allow_busy) as gpu:
        if spec.waits_for_gpu:
            sleep_while_waiting(found.index)
        job = ProbeJob(gpu, experiment, run, repeat, seed, spec.settings(**settings), timing)
        for provenance, columns in observe(job):
            path = store.save(catalog.RAW, provenance, columns, spec.columns)
            if provenance.unsupported:
                say(f"{experiment} is not supported here: {provenance.unsupported}")
            say(f"saved {path}")
    receipts.write(receipt, path)
