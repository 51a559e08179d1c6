"""What one invocation of the workflow will measure and analyse."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from l2atlas import paths
from l2atlas.config import load_config, probe_settings, seeds
from l2atlas.experiments import NAMES, describe
from l2atlas.gpu.devices import Device, find_device, visible_devices
from l2atlas.pipeline import index, layout
from l2atlas.progress import say


class Plan:
    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.config = load_config(overrides)
        self.seeds = seeds()
        self.experiments = {name: describe(name) for name in NAMES}
        self.probed = [name for name, spec in self.experiments.items() if spec.columns]
        wanted = self.config["experiments"]
        self.included = [name for name in NAMES if wanted == "all" or name in wanted]

    @cached_property
    def devices(self) -> list[Device]:
        wanted = self.config["devices"]
        if wanted in ("none", []):
            return []
        visible = visible_devices()
        if wanted == "auto":
            return visible
        return list(dict.fromkeys(find_device(visible, name) for name in wanted))

    def prepare(self) -> None:
        """Bring receipts and indexes in line with the raw files, before the DAG is built."""
        if self.devices:
            from l2atlas.gpu.compiler import nvrtc_version
            from l2atlas.pipeline.receipts import reconcile

            nvrtc_version()  # Fails now, with advice, rather than in each probe.
            for experiment in self.probed:
                for slot, repeat, receipt in self._measurements(experiment):
                    wanted = self._probe_fields(experiment) | {"run": self.config["run"]}
                    reconcile(
                        Path(receipt), slot, wanted | {"repeat": repeat}, self.config["exclude"]
                    )
        else:
            cause = "no GPU found" if self.config["devices"] == "auto" else "devices=none"
            say(f"{cause}: measuring nothing, and building everything from stored observations")
        for experiment in self.probed:
            index.discard_if_stale(Path(layout.index(experiment)), self._index_fields(experiment))

    def job_environment(self, in_conda: bool) -> dict[str, str]:
        """What jobs need but must not have as params, where a change would measure anew."""
        search_path = [str(paths.PACKAGE.parent), *os.environ.get("PYTHONPATH", "").split(":")]
        return {
            # Plain `python` is absent from a virtual environment that was not activated.
            "L2ATLAS_PYTHON": "python" if in_conda else sys.executable,
            "L2ATLAS_PROBE_FLAGS": "--allow-busy" if self.config["allow_busy"] else "",
            "PYTHONPATH": ":".join(filter(None, dict.fromkeys(search_path))),
        }

    def gpu_resources(self) -> dict[str, Callable[[Any], int]]:
        """A resource for each GPU, which a probe claims if that GPU is its slot."""

        def claim(device: Device) -> Callable[[Any], int]:
            return lambda wildcards: int(wildcards.slot == device.name)

        return {f"gpu_{device.die}": claim(device) for device in self.devices}

    def receipts(self, experiment: str) -> list[str]:
        return [receipt for _, _, receipt in self._measurements(experiment)]

    def indexes(self, *experiments: str) -> list[str]:
        sources = {source for name in experiments for source in self.experiments[name].reads}
        return sorted(map(layout.index, sources))

    def selection(self, experiment: str) -> dict[tuple[str, str], list[str]]:
        """(device, run) -> files, for the dies that have every observation that it reads."""
        return index.joined([Path(path) for path in self.indexes(experiment)])

    def fleet_models(self, experiment: str) -> list[str]:
        return (
            [layout.fleet_model(experiment)] if self.experiments[experiment].compares_dies else []
        )

    def presented(self, experiment: str) -> list[str]:
        return [layout.figures(experiment), layout.tables(experiment)]

    def probe_request(self, experiment: str) -> Callable[[Any], str]:
        return _request(self._probe_fields(experiment))

    def index_request(self, experiment: str) -> Callable[[Any], str]:
        return _request(self._index_fields(experiment))

    def analysis_request(self, experiment: str) -> Callable[[Any], str]:
        settings = self.config[experiment].get("analysis", {})
        return _request(
            {"experiment": experiment, "seed": self.seeds["analysis"], "settings": settings}
        )

    def artifact_request(self) -> Callable[[Any], str]:
        # Not the devices, which can be named by UUID.
        config = self.config | {"devices": "none", "exclude": []}
        return _request({"config": config, "indexes": self.indexes(*self.included)})

    def _measurements(self, experiment: str) -> list[tuple[str, int, str]]:
        receipt, run = layout.receipt(experiment), self.config["run"]
        return [
            (device.name, repeat, receipt.format(slot=device.name, run=run, repeat=repeat))
            for device in self.devices
            for repeat in range(self.config[experiment].get("repeats", 1))
        ]

    def _probe_fields(self, experiment: str) -> dict[str, Any]:
        settings = probe_settings(self.config, experiment)
        return {"experiment": experiment, "seed": self.seeds["probe"], "settings": settings}

    def _index_fields(self, experiment: str) -> dict[str, Any]:
        return {"experiment": experiment} | {
            key: self.config[key] for key in ("shipped", "exclude")
        }


def _request(fields: dict[str, Any]) -> Callable[[Any], str]:
    """A job's settings as JSON. A function, or Snakemake would take the braces for wildcards."""
    return lambda wildcards: json.dumps(fields, sort_keys=True)
