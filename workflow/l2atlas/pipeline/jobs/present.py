"""Write one experiment's figures and tables."""

from pathlib import Path

from l2atlas.experiments.findings import Result, in_reading_order
from l2atlas.report.figures import write_figures
from l2atlas.report.tables import write_experiment_tables


def present(
    experiment: str,
    models: list[Path],
    borrowed: list[Path],
    overview_dies: list[str],
    figures: Path,
    tables: Path,
) -> None:
    results = in_reading_order(map(Result.load, models))
    write_experiment_tables(experiment, results, tables)
    write_figures(experiment, results, figures, overview_dies, map(Result.load, borrowed))
