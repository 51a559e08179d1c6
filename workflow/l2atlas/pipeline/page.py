"""Job: write the report's one HTML page."""

import argparse
import json
from pathlib import Path

from l2atlas import files
from l2atlas.errors import exit_on_failure
from l2atlas.experiments.findings import ALL, Result, in_reading_order
from l2atlas.pipeline import layout
from l2atlas.report.page import MAX_DIES_SHOWN, PageSources, render_page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--experiments", nargs="+")
    parser.add_argument("--models", type=Path, nargs="*")
    parser.add_argument("--indexes", type=Path, nargs="*")
    parser.add_argument("--survey", type=Path, nargs="*")
    args = parser.parse_args()

    results = in_reading_order(Result.load(path, bulk=False) for path in args.models)
    mapped = [r for r in results if r.experiment == "map" and r.device != ALL and not r.unsupported]
    sources = PageSources(
        results=results,
        maps=[
            Result.load(Path(layout.model("map").format(device=die.device, run=die.run)))
            for die in mapped[:MAX_DIES_SHOWN]
        ],
        figures={name: Path(layout.figures(name)) for name in args.experiments},
        survey=args.survey,
        skipped=sorted(
            {note for index in args.indexes for note in json.loads(index.read_bytes())["skipped"]}
        ),
    )
    files.replace(args.output, render_page(sources))


if __name__ == "__main__":
    with exit_on_failure():
        main()
