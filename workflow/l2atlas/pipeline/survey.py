"""Job: write coverage.csv and fleet.csv."""

import argparse
import json
from pathlib import Path

from l2atlas.errors import exit_on_failure
from l2atlas.experiments.map import fleet_table
from l2atlas.pipeline import coverage, index, layout
from l2atlas.report.tables import write_csv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("request", type=json.loads)
    parser.add_argument("coverage", type=Path)
    parser.add_argument("fleet", type=Path)
    parser.add_argument("map_models", type=Path, nargs="*")
    args = parser.parse_args()

    request = args.request
    stored = {name: index.joined([Path(layout.index(name))]) for name in request["experiments"]}
    rows = coverage.coverage_rows(stored, request["run"], request["nodes"])
    write_csv(args.coverage, rows, coverage.COLUMNS)
    write_csv(args.fleet, fleet_table.fleet_rows(args.map_models), fleet_table.COLUMNS)


if __name__ == "__main__":
    with exit_on_failure():
        main()
