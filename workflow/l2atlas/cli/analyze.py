"""`l2atlas analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from l2atlas.cli.map_summary import describe_map
from l2atlas.cli.output import JsonFlag, show


def command(
    file: Annotated[
        Path, typer.Argument(help="A map: sm, address, cycles, optionally op and rep.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Find the slices and partitions of a map, and fit its models."""
    from l2atlas.config import load_config
    from l2atlas.experiments.map.fit import fit_map
    from l2atlas.observations.user_files import read_map

    terms = load_config()["map"]["analysis"]["rank_terms"]
    show(fit_map(read_map(file), terms).summary(), describe_map, as_json)
