"""The data of the interactive map."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from l2atlas.experiments.findings import ALL, Result
from l2atlas.experiments.map.model import MapModel
from l2atlas.experiments.map.ordering import in_display_order
from l2atlas.experiments.shared.naming import die_title, named_dies
from l2atlas.experiments.topology.gpcs import gpcs_by_device
from l2atlas.plain import to_plain

MAX_CELLS = 300_000  # At six bytes each, the page stays small enough to mail.


def explorable_maps(
    folder: Path, results: Sequence[Result], overview_dies: Sequence[str]
) -> tuple[list[dict[str, Any]], int]:
    """The maps that fit, those that the config names first; and how many more there are."""
    runs = [run for run in results if run.device != ALL and not run.unsupported]
    mapped = [run for run in runs if run.experiment == "map"]
    dies = {run.name: run for run in (*named_dies(mapped, overview_dies), *mapped)}

    def with_model(run: Result) -> Result:
        return Result.load(folder / "models" / run.device / run.run / f"{run.experiment}.json")

    maps: list[dict[str, Any]] = []
    cells = 0
    for die in dies.values():
        topologies = (r for r in runs if (r.experiment, r.device) == ("topology", die.device))
        gpcs = gpcs_by_device(map(with_model, topologies)).get(die.device, {})
        ordered = in_display_order(MapModel.of(with_model(die)), gpcs)
        cells += sum(cycles.size for cycles in ordered.cycles.values())
        if maps and cells > MAX_CELLS:
            break
        rounded = {op: cycles.round(1) for op, cycles in ordered.cycles.items()}
        maps.append(to_plain(vars(ordered) | {"die": die_title(die), "cycles": rounded}))
    return maps, len(dies) - len(maps)
