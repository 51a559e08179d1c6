"""What one invocation of the workflow will measure and analyse."""

import socket
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from l2atlas import files
from l2atlas.config import load_config, probe_settings, seeds
from l2atlas.errors import exit_on_failure
from l2atlas.experiments import NAMES, describe, sources
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.gpu.compiler import nvrtc_version
from l2atlas.gpu.devices import Device, find_device, visible_devices
from l2atlas.observations import catalog
from l2atlas.observations.catalog import Key
from l2atlas.pipeline import layout, opening
from l2atlas.pipeline.engine.invocation import Invocation
from l2atlas.pipeline.state import hosts, receipts
from l2atlas.pipeline.state.request import Request
from l2atlas.pipeline.state.stored import Die, Stored
from l2atlas.progress import say


class WorkPlan:
    """Snakemake knows its targets only after parsing, so what depends on them is computed late."""

    def __init__(self, overrides: Mapping[str, Any], invocation: Invocation) -> None:
        self.config = config = load_config(invocation.with_names_as_typed(overrides))
        self.invocation = invocation
        self.seeds = seeds()
        self.started = f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}"
        self.included = [name for name in NAMES if name in config.experiments]
        self.nodes = [] if config.measures_nothing else config.nodes
        self.devices = [] if config.measures_nothing or self.nodes else _find(config.devices)
        if self.devices:
            nvrtc_version()  # Fails now, with advice, rather than in each probe.
        self.everything = self.request(sources(*NAMES))
        self.local_keys = [key for gpu in self.devices for key in self.everything.keys(gpu.name)]
        if invocation.is_main:
            files.replace(Path(layout.LATEST_START), self.started)
            if not Path(layout.FIRST_START).exists():
                used = self.stored_at_start.newest.values()
                shipped = (header.checksum for header in used if catalog.is_shipped(header.path))
                files.replace(Path(layout.FIRST_START), "\n".join(shipped))

    def request(self, experiments: Sequence[str]) -> Request:
        settings = {name: probe_settings(self.config, name) for name in experiments}
        repeats = {n: getattr(self.config.of(describe(n)), "repeats", 1) for n in experiments}
        return Request(self.config.run, self.seeds["probe"], settings, repeats)

    def gpu_claims(self) -> dict[str, Callable[..., int]]:
        """A Snakemake resource for each GPU, which only the probes of that GPU claim."""
        return {
            f"gpu_{gpu.die}": lambda wildcards, name=gpu.name: int(wildcards.device == name)
            for gpu in self.devices
        }

    def list_stored(self) -> Stored:
        return Stored(self.config.shipped, self.config.exclude)

    @cached_property
    @exit_on_failure()  # Snakemake would show an error in a rule as a traceback.
    def stored_at_start(self) -> Stored:
        return self.list_stored()

    @cached_property
    @exit_on_failure()
    def stored(self) -> Stored:
        """What the rules take their inputs from. A campaign replaces it when its nodes are done."""
        if self.invocation.is_main:
            self._warn(self.stored_at_start)
        if self.invocation.executes and self.devices:
            hosts.record(socket.gethostname(), self.devices)
            for device in self.devices:
                files.remove_leftovers(catalog.RAW / device.name / self.config.run)
        return self.stored_at_start

    @cached_property
    def may_measure(self) -> bool:
        return not self.invocation.targets_only(layout.ARTIFACT)

    @cached_property
    def due(self) -> dict[Key, str]:
        """What this host will measure if a target needs it, and the receipt that each will have."""
        return {
            key: receipts.path_of(key, self.started)
            for key in (self.local_keys if self.may_measure else [])
            if not self.everything.met_by(self.stored, key)
            or self.invocation.forces_everything
            or self.invocation.forces(f"probe_{key.experiment}")
        }

    def dies(self, experiment: str) -> dict[Die, list[str]]:
        """The dies that have, or will have, all that the experiment reads, with their inputs."""
        first, *others = sets = [self._inputs(name) for name in describe(experiment).reads]
        complete = (die for die in first if all(die in inputs for inputs in others))
        return {die: [path for inputs in sets for path in inputs[die]] for die in complete}

    def batch(self, experiment: str) -> dict[Die, list[str]]:
        """The shipped dies that this folder had at its first start, with their observations."""
        reads, paths = describe(experiment).reads, self._shipped_at_first_start
        keys = (key for name in reads for key in paths if key.experiment == name)
        return {
            die: [paths[key] for key in of_die]
            for die, of_die in grouped(keys, lambda key: (key.device, key.run)).items()
            if {key.experiment for key in of_die} == set(reads)
        }

    @cached_property
    def _shipped_at_first_start(self) -> dict[Key, str]:
        if not self.invocation.is_main:
            return {}  # A cluster's job analyses nothing.
        checksums = Path(layout.FIRST_START).read_text(errors="replace").split()
        found = catalog.newest(h for h in self.stored_at_start.sound if h.checksum in checksums)
        return {key: str(header.path) for key, header in found.items()}

    def observations(self, experiments: Sequence[str]) -> list[str]:
        """The observations or receipts that the experiments read, for all dies."""
        per_die = (paths for name in sources(*experiments) for paths in self._inputs(name).values())
        return [path for paths in per_die for path in paths]

    def excluded_receipts(self, experiments: Sequence[str]) -> list[str]:
        """Those that are due, but that no analysis waits for because `exclude` names their die."""
        due = (key for key in self.due if key.experiment in sources(*experiments))
        return [self.due[key] for key in due if self._would_be_excluded(key)]

    def _inputs(self, experiment: str) -> dict[Die, list[str]]:
        due = {
            key: receipt
            for key, receipt in self.due.items()
            if key.experiment == experiment and not self._would_be_excluded(key)
        }
        remeasured = {(key.device, key.run) for key in due}
        stored = {
            key: receipts.input_for(key, path)
            for key, path in self.stored.of(experiment).items()
            if not ((key.device, key.run) in remeasured and catalog.is_shipped(path))
        }
        dies: dict[Die, list[str]] = {}
        for key, path in sorted((stored | due).items()):
            dies.setdefault((key.device, key.run), []).append(path)
        return dies

    def _would_be_excluded(self, key: Key) -> bool:
        (die,) = (device.die for device in self.devices if device.name == key.device)
        path = catalog.RAW / key.device / key.run / f"{key.experiment}.{key.repeat}.parquet"
        return catalog.matches(self.config.exclude, path, key.device, die, key.run)

    def _warn(self, stored: Stored) -> None:
        opening.warn_of_observations(stored, self.config.exclude)
        for gpu in sorted({key.device for key in self.local_keys if self._would_be_excluded(key)}):
            say(f"warning: `exclude` hides what is measured on {gpu}; `devices` can skip it")
        forced = [name for name in NAMES if self.invocation.forces(f"probe_{name}")]
        if self.nodes and forced:
            say("a campaign has no probe to force: give `run` a new name to measure again")
        if not self.devices and not self.nodes:
            wanted = self.request(sources(*self.included))
            opening.explain_no_gpu(self.config, wanted, stored, forced)


def _find(wanted: Sequence[str]) -> list[Device]:
    visible = visible_devices()
    if wanted == ["auto"]:
        return visible
    return list(dict.fromkeys(find_device(visible, name) for name in wanted))
