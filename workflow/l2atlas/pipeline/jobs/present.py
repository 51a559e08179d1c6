"""Write one experiment's tables and overview figures."""

from pathlib import Path

from l2atlas.experiments.findings import Result, in_reading_order
from l2atlas.pipeline import layout
from l2atlas.report.figures import write_overview
from l2atlas.report.tables import write_experiment_tables


def present(
    experiment: str, models: list[Path], borrowed: list[Path], overview_dies: list[str]
) -> None:
    results = in_reading_order(map(Result.load, models))
    write_experiment_tables(experiment, results, Path(layout.tables(experiment)))
    folder = Path(layout.figures(experiment))
    write_overview(experiment, results, folder, overview_dies, map(Result.load, borrowed))
