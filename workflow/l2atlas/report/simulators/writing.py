"""Write die.json and accel-sim.config for one die."""

from collections.abc import Iterable
from pathlib import Path

from l2atlas import files
from l2atlas.experiments.findings import Result
from l2atlas.plain import to_json
from l2atlas.report.simulators import accel_sim
from l2atlas.report.simulators.die import describe_die


def write_die(results: Iterable[Result], folder: Path) -> None:
    die = describe_die(results)
    settings = accel_sim.settings_of(die)
    die_folder = folder / die["device"] / die["run"]
    files.replace(die_folder / "die.json", to_json(die | {"accel_sim": settings}))
    files.replace(die_folder / "accel-sim.config", accel_sim.config_text(die, settings))
