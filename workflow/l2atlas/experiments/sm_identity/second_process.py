"""The process that is tested. Its parent holds the GPU's lock, and waits for it to end."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from l2atlas.arrays import stack_rows
from l2atlas.errors import NotSupportedError, exit_on_failure
from l2atlas.experiments.sm_identity.measuring import Session
from l2atlas.experiments.sm_identity.spec import OTHER_PAGES, SAME_PAGES, Settings
from l2atlas.gpu import sharing
from l2atlas.gpu.buffers import ChainBuffer
from l2atlas.gpu.context import Gpu
from l2atlas.gpu.devices import find_device, sleep_while_waiting, visible_devices
from l2atlas.plain import to_json
from l2atlas.settings import Timing


def main(request: dict[str, Any], output: Path) -> None:
    gpu = Gpu(find_device(visible_devices(), request["device"]))
    gpu.cupy.cuda.Device(gpu.device.index).use()
    sleep_while_waiting(gpu.device.index)
    settings, timing = Settings(**request["settings"]), Timing(**request["timing"])
    rows: list[Any] = []
    facts: dict[str, Any] = {}

    def measure(part: str, buffer: ChainBuffer) -> None:
        session = Session(gpu, buffer, part, request["seed"], settings, timing)
        rows.append(session.measure())
        facts[part] = session.facts

    try:
        with sharing.opened(gpu, request["ticket"]) as buffer:
            measure(SAME_PAGES, buffer)
    except NotSupportedError as reason:
        facts["no_shared_pages"] = str(reason)
    measure(OTHER_PAGES, ChainBuffer(gpu, settings.pages * gpu.page_bytes))
    arrays: dict[str, Any] = {"facts": to_json(facts), **stack_rows(rows)}
    np.savez(output, **arrays)


if __name__ == "__main__":
    with exit_on_failure():
        main(json.load(sys.stdin), Path(sys.argv[1]))
