"""Job: write coverage.csv and fleet.csv."""

import argparse
import json
from pathlib import Path

from l2atlas.errors import exit_on_failure
from l2atlas.pipeline import index, layout

COVERAGE = "results/tables/coverage.csv"
FLEET = "results/tables/fleet.csv"


def main() -> None:
    # Not at the top: the Snakefile imports this module for its paths.
    from l2atlas.pipeline import coverage, fleet
    from l2atlas.report.tables import write_csv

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
    write_csv(args.fleet, fleet.fleet_rows(args.map_models), fleet.COLUMNS)


if __name__ == "__main__":
    with exit_on_failure():
        main()
