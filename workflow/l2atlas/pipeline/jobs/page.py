"""Write the report and its detail pages."""

from pathlib import Path

from l2atlas.experiments.findings import Result, in_reading_order
from l2atlas.report.page import write_report


def page(
    experiments: list[str],
    models: list[Path],
    skipped: list[str],
    overview_dies: list[str],
    html: Path,
) -> None:
    results = in_reading_order(Result.load(path, bulk=False) for path in models)
    write_report(html.parent, results, experiments, skipped, overview_dies)
