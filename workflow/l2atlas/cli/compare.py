"""`l2atlas compare`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from l2atlas.cli.output import JsonFlag, show
from l2atlas.cli.table_options import ColumnsOption, WhereOption
from l2atlas.errors import InputError

_FOR_SECOND = "In place of --{} for the second map."


def command(
    first: Annotated[Path, typer.Argument(help="A map, as `l2atlas analyze` reads it.")],
    second: Annotated[Path, typer.Argument(help="Another map.")],
    as_json: JsonFlag = False,
    columns: ColumnsOption = None,
    where: WhereOption = None,
    second_columns: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=COLUMN,...", help=_FOR_SECOND.format("columns")),
    ] = None,
    second_where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help=_FOR_SECOND.format("where"))
    ] = None,
) -> None:
    """Say from timing alone whether two maps show the same floor plan."""
    from l2atlas.experiments.die_identity.spec import CompareThresholds
    from l2atlas.models.identity.comparison import Thresholds, compare
    from l2atlas.models.identity.fingerprint import Fingerprint
    from l2atlas.models.identity.moving_clock import clock_explains
    from l2atlas.models.slices.slice_map import reduce_to_slices
    from l2atlas.readers.files import STANDARD_INPUT, name_of, read_map
    from l2atlas.readers.options import ReadOptions

    if first == second == STANDARD_INPUT:
        raise InputError("only one of the two maps can come from standard input")
    for_first = ReadOptions.parse(columns or (), where or ())
    for_second = ReadOptions.parse(second_columns or columns or (), second_where or where or ())
    maps = []
    for path, options in ((first, for_first), (second, for_second)):
        latency = read_map(path, options)
        try:
            maps.append(Fingerprint.of(reduce_to_slices(latency)))
        except InputError as error:
            raise InputError(f"{name_of(path)}: {error}") from error
    before, after = maps
    found = compare(before, after, Thresholds(**CompareThresholds().model_dump()))
    if found.die == "different" and clock_explains(before, after, found.threshold_cycles):
        raise InputError(
            "no verdict: the maps differ, but a clock that moved while one was measured "
            "explains that. Measure both again, with several launches."
        )
    show(asdict(found), _describe, as_json)


def _describe(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Floor plan", found["floor_plan"]
    yield "Die", found["die"]
    yield "Reason", found["reason"]
    yield "SMs", "{} and {}".format(*found["sms"])
    slices = (*found["slices"], *found["unmatched_slices"])
    yield "Slices", "{} and {}, of which {} and {} have no counterpart".format(*slices)
    if found["residual_cycles"] is not None:
        clock = "second = {clock_scale:.4f} x first {clock_offset_cycles:+.2f} cycles"
        yield "Clock", clock.format(**found)
        residual = "{residual_cycles:.3f} cycles rms, against a threshold of {threshold_cycles:.3f}"
        yield "Residual", residual.format(**found)
    if found["per_sm_r"] is not None:
        yield "Per-SM r", f"{found['per_sm_r']:.4f}"
