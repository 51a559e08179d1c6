"""`l2atlas map`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from l2atlas.cli.map_summary import describe_map
from l2atlas.cli.output import JsonFlag, show
from l2atlas.errors import InputError


def command(
    device: Annotated[str, typer.Option(help="A CUDA index, device name or UUID.")] = "0",
    out: Annotated[Path | None, typer.Option(help="Also save the map, as a new file.")] = None,
    allow_busy: Annotated[
        bool, typer.Option("--allow-busy", help="Measure even if another process is computing.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure this GPU now, with the fast map."""
    from l2atlas import files
    from l2atlas.config import load_config, seeds
    from l2atlas.experiments.map.fast import measure_map
    from l2atlas.experiments.map.fit import fit_slices
    from l2atlas.experiments.map.spec import EXPERIMENT as MAP
    from l2atlas.experiments.shared.probing import ProbeJob, stamp
    from l2atlas.gpu.devices import find_device, visible_devices
    from l2atlas.gpu.exclusive import exclusive_gpu
    from l2atlas.observations import store

    if out and (out.exists() or out.is_symlink()):
        raise InputError(f"{out} exists, and an observation is never overwritten")
    config, chosen = load_config(), find_device(visible_devices(), device)
    with exclusive_gpu(chosen, allow_busy=allow_busy) as gpu:
        job = ProbeJob(gpu, "map", "fast", 0, seeds()["probe"], config.of(MAP), config.timing)
        sensors = gpu.monitor.sensors()
        measurement, die = measure_map(job)
        gpu.require_idle(own_processes=1)
        provenance = stamp(job, measurement, sensors)

    if out:
        files.write_once(out, store.encode(provenance, measurement.columns, MAP.columns)[0])
    summary = fit_slices(die, job.settings.analysis.rank_terms).summary()
    found = {"device": chosen.name, **summary, **measurement.facts, "disturbed": provenance.busy}
    show(found, _describe, as_json)


def _describe(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Device", found["device"]
    if found["disturbed"]:
        yield "Disturbed", "another process was using the GPU, so the figures may be distorted"
    yield from describe_map(found)
    if found["method"] == "fast":
        yield "Method", f"fast map, {found['check_rms']:.2f} cycles rms from sampled serial turns"
    else:
        yield "Method", "serial probe, because the fast map could not be confirmed"
