"""Job: write the summary, the verdicts and the headline figures."""

import argparse
from pathlib import Path

from l2atlas.errors import exit_on_failure
from l2atlas.experiments.findings import Result, in_reading_order
from l2atlas.pipeline import layout
from l2atlas.report.summary import write_summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="*")
    results = (Result.load(path, bulk=False) for path in parser.parse_args().models)
    write_summary(in_reading_order(results), Path(layout.TABLES))


if __name__ == "__main__":
    with exit_on_failure():
        main()
