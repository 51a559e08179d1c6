"""Write the coverage and fleet tables."""

from pathlib import Path

from l2atlas.health import fleet_table
from l2atlas.observations import store
from l2atlas.pipeline import layout
from l2atlas.pipeline.state import coverage, receipts
from l2atlas.report.tables import write_csv


def survey(
    experiments: list[str],
    observations: list[Path],
    run: str,
    nodes: list[str],
    maps: list[Path],
    bandwidths: list[Path],
) -> None:
    used = [store.read_header(receipts.observation_of(path)) for path in observations]
    rows = coverage.coverage_rows(used, experiments, run, nodes)
    write_csv(Path(layout.COVERAGE), rows, coverage.COLUMNS)
    write_csv(Path(layout.FLEET), fleet_table.fleet_rows(maps, bandwidths), fleet_table.COLUMNS)
