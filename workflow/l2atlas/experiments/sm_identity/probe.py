"""Take the training data here, and the test data in a second process."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from l2atlas import paths
from l2atlas.arrays import Columns, stack_rows
from l2atlas.errors import MeasurementError, NotSupportedError
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.experiments.sm_identity import second_process
from l2atlas.experiments.sm_identity.measuring import Session
from l2atlas.experiments.sm_identity.spec import TRAINING, Settings
from l2atlas.gpu.sharing import ShareableBuffer

_SHARED_COMPUTE_MODE = 0


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    gpu = job.gpu
    if gpu.attribute("COMPUTE_MODE") != _SHARED_COMPUTE_MODE:
        raise NotSupportedError("the GPU's compute mode admits no second process to test in")
    # This buffer stays allocated, so the second process's new buffer lies on other pages.
    buffer = ShareableBuffer(gpu, job.settings.pages * gpu.page_bytes)
    session = Session(gpu, buffer, TRAINING, job.seed, job.settings, job.timing)
    training = session.measure()
    tests, facts = _run_second_process(
        {
            "device": gpu.device.die,
            "seed": job.seed,
            "settings": job.settings.model_dump(),
            "timing": vars(job.timing),
            "ticket": buffer.ticket(),
        }
    )
    yield Measurement(stack_rows([training, tests]), {TRAINING: session.facts, **facts})


def _run_second_process(request: dict[str, Any]) -> tuple[Columns, dict[str, Any]]:
    search_path = filter(None, [os.environ.get("PYTHONPATH"), str(paths.PACKAGE.parent)])
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "rows.npz"
        done = subprocess.run(
            [sys.executable, "-m", second_process.__name__, output],
            input=json.dumps(request),
            text=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
        )
        if done.returncode:
            raise MeasurementError(f"the second process failed with status {done.returncode}")
        with np.load(output) as saved:
            rows = dict(saved)
    return rows, json.loads(rows.pop("facts").item())
