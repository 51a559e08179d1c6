"""`l2atlas map`."""

import gc
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from l2atlas.cli.map_summary import describe_map
from l2atlas.cli.output import JsonFlag, show
from l2atlas.errors import InputError

# Most of the command's time goes on imports. These keep the collector from rescanning them, and the
# importing thread from holding up each launch.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
_SWITCH_SECONDS = 2e-4


def command(
    device: Annotated[str, typer.Option(help="A CUDA index, device name or UUID.")] = "0",
    out: Annotated[Path | None, typer.Option(help="Also save the map, as a new file.")] = None,
    allow_busy: Annotated[
        bool, typer.Option("--allow-busy", help="Measure even if another process is computing.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure this GPU now, with the fast map."""
    if out and (out.exists() or out.is_symlink()):
        raise InputError(f"{out} exists, and an observation is never overwritten")

    # Read when NumPy loads. On matrices this small, BLAS's threads cost seconds and save nothing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_SWITCH_SECONDS)

    from l2atlas.gpu.devices import find_device, visible_devices

    meanwhile = ThreadPoolExecutor(1)
    devices = meanwhile.submit(visible_devices)  # The driver starts while we import.

    from l2atlas import files
    from l2atlas.config import load_config, seeds
    from l2atlas.experiments.map.enough_lines import with_enough_lines
    from l2atlas.experiments.map.fast import measure_and_fit
    from l2atlas.experiments.map.fit import MapFit
    from l2atlas.experiments.map.spec import EXPERIMENT as MAP
    from l2atlas.experiments.shared.probing import Measurement, ProbeJob, stamp
    from l2atlas.gpu.compiler import import_cupy
    from l2atlas.gpu.exclusive import exclusive_gpu
    from l2atlas.models.slices.finding import Slices
    from l2atlas.observations.map_columns import MAP_COLUMNS

    chosen = find_device(devices.result(), device)
    import_cupy()
    loading = meanwhile.submit(load_config)  # While the driver makes a context.
    with exclusive_gpu(chosen, allow_busy=allow_busy) as gpu:
        config = loading.result()
        job = ProbeJob(gpu, "map", "fast", 0, seeds()["probe"], config.of(MAP), config.timing)
        sensors = gpu.monitor.sensors()

        def measure(lines: int) -> tuple[tuple[Measurement, MapFit], Slices]:
            settings = job.settings.model_copy(update={"lines": lines})
            found = measure_and_fit(replace(job, settings=settings), settings.analysis.rank_terms)
            return found, found[1].die.slices

        measurement, fit = with_enough_lines(job.settings.lines, measure)
        gpu.require_idle(own_processes=1)
        provenance = stamp(job, measurement, sensors)

    if out:
        from l2atlas.observations import store

        files.write_once(out, store.encode(provenance, measurement.columns, MAP_COLUMNS)[0])
    found = {"device": chosen.name, **fit.summary(), **measurement.facts}
    show(found | {"disturbed": provenance.busy}, _describe, as_json)
    gc.freeze()  # Spares the collection at exit.


def _describe(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Device", found["device"]
    if found["disturbed"]:
        yield "Disturbed", "another process was using the GPU, so the figures may be distorted"
    yield from describe_map(found)
    if found["method"] == "fast":
        yield "Method", f"fast map, {found['check_rms']:.2f} cycles rms from sampled serial turns"
    else:
        yield "Method", "serial probe, because sampled serial turns did not confirm the fast map"
