"""`l2atlas analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from l2atlas.cli.curve_summary import describe_curve
from l2atlas.cli.map_summary import describe_map
from l2atlas.cli.output import JsonFlag, show
from l2atlas.cli.table_options import ColumnsOption, WhereOption
from l2atlas.progress import say

_FILE = (
    "Parquet, CSV or TSV. A map has the columns sm, address, cycles, and optionally op and rep; "
    "a capacity curve has bytes, cycles. - is standard input."
)


def command(
    file: Annotated[Path, typer.Argument(help=_FILE)],
    as_json: JsonFlag = False,
    columns: ColumnsOption = None,
    where: WhereOption = None,
) -> None:
    """Find the slices, partitions and models of a map, or the plateaus of a capacity curve."""
    from l2atlas.config import load_config
    from l2atlas.experiments.map.fit import fit_map
    from l2atlas.experiments.map.spec import EXPERIMENT
    from l2atlas.models.curves.plateaus import summarise_curve
    from l2atlas.models.curves.points import Curve
    from l2atlas.readers.files import read_map_or_curve
    from l2atlas.readers.options import ReadOptions

    measured = read_map_or_curve(file, ReadOptions.parse(columns or (), where or ()))
    if isinstance(measured, Curve):
        found = summarise_curve(measured.sizes, measured.cycles)
        if any(knee["before_bytes"] == found["largest_bytes"] for knee in found["knees"]):
            say("warning: the last knee rests on the largest size alone, which may be a spike")
        show(found, describe_curve, as_json)
    else:
        terms = load_config().of(EXPERIMENT).analysis.rank_terms
        show(fit_map(measured, terms).summary(), describe_map, as_json)
