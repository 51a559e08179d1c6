"""Measuring a card now, and again before raising an alarm."""

import time
from collections.abc import Callable
from dataclasses import replace

from l2atlas.config import load_config, seeds
from l2atlas.errors import AtlasError, BusyError, MeasurementError
from l2atlas.experiments.bandwidth.peak import peak_rates
from l2atlas.experiments.map.fast import measure_map
from l2atlas.experiments.map.spec import EXPERIMENT as MAP
from l2atlas.experiments.shared.probing import ProbeJob, stamp
from l2atlas.gpu.clusters import cluster_members
from l2atlas.gpu.devices import Device
from l2atlas.gpu.exclusive import exclusive_gpu
from l2atlas.health.cards import Card, card_from_map
from l2atlas.health.judging import Finding, Verdict
from l2atlas.models.geometry.sm_groups import gpcs_from_clusters

_CLUSTERS = 512  # Enough for the SMs of each GPC to meet.
_PAUSE_SECONDS = 1.0  # In which a clock that fell under load can return.


def check_device(device: Device, judge: Callable[[Card], Verdict]) -> Verdict:
    """A fault counts only if a second measurement, of other lines, shows it too."""
    try:
        first = judge(measure_card(device, attempt=0))
        if first.status in ("ok", "unknown"):
            return first
        time.sleep(_PAUSE_SECONDS)
        second = judge(measure_card(device, attempt=1))
    except BusyError as error:
        return Verdict(device.name, [Finding("busy", str(error).partition(", which")[0])])
    except AtlasError as error:
        kind = "disturbed" if isinstance(error, MeasurementError) else "error"
        return Verdict(device.name, [Finding(kind, str(error))])
    if second.status in ("ok", "unknown"):
        return second
    seen_before = {finding.kind for finding in first.findings}
    confirmed = [finding for finding in second.findings if finding.kind in seen_before]
    return replace(second, findings=confirmed or [Finding("disturbed", "two maps disagree")])


def measure_card(device: Device, attempt: int) -> Card:
    config = load_config()
    with exclusive_gpu(device, wait=False) as gpu:
        seed = seeds()["probe"] + attempt
        job = ProbeJob(gpu, "map", "check", 0, seed, config.of(MAP), config.timing)
        sensors = gpu.monitor.sensors()
        measurement, die = measure_map(job)
        gpcs = gpcs_from_clusters(die.lines.sms, cluster_members(gpu, _CLUSTERS))
        rates = peak_rates(gpu, config.timing)
        gpu.require_idle(own_processes=1)
        gpu.require_quiet()
        card = card_from_map(stamp(job, measurement, sensors), measurement.columns, die)
    bandwidths = {f"bandwidth_{name}": rate for name, rate in rates.items() if rate}
    return replace(card, figures=card.figures | bandwidths, gpcs=gpcs)
