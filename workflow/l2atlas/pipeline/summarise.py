"""Job: write summary.csv and claims.csv."""

import argparse
from dataclasses import replace
from pathlib import Path

from l2atlas.errors import exit_on_failure
from l2atlas.experiments.findings import Findings, Result, in_reading_order
from l2atlas.report.claims import CLAIM_COLUMNS, claim_rows, load_rules
from l2atlas.report.tables import SUMMARY_COLUMNS, summary_rows, write_csv


def _headlines(path: Path) -> Result:
    """Without the model, which for a large fleet would fill the memory."""
    result = Result.load(path)
    return replace(result, findings=Findings(result.findings.quantities))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("summary", type=Path)
    parser.add_argument("claims", type=Path)
    parser.add_argument("models", type=Path, nargs="*")
    args = parser.parse_args()

    results = in_reading_order(map(_headlines, args.models))
    write_csv(args.summary, summary_rows(results), SUMMARY_COLUMNS)
    write_csv(args.claims, claim_rows(results, load_rules()), CLAIM_COLUMNS)


if __name__ == "__main__":
    with exit_on_failure():
        main()
