"""The cards that others are held to: the rows of fleet tables."""

import csv
from collections.abc import Iterable
from pathlib import Path

from l2atlas import paths
from l2atlas.errors import InputError
from l2atlas.health.cards import Card
from l2atlas.health.ranges import FIGURES

SHIPPED_REFERENCE = paths.CONFIG / "reference.csv"


def read_references(tables: Iterable[Path] = ()) -> dict[str, Card]:
    """By device: the shipped dies, and those of these tables that were sound and not faulty."""
    cards = {}
    for path in (SHIPPED_REFERENCE, *tables):
        try:
            for row in csv.DictReader(path.read_text("utf-8-sig").splitlines()):
                if row["status"] in ("ok", "unknown") and row["disturbed"].lower() != "true":
                    figures = {name: float(row[name]) for name in FIGURES if row[name]}
                    cards[row["device"]] = Card(row["device"], row["model"], figures=figures)
        except (KeyError, ValueError, AttributeError) as error:
            raise InputError(
                f"{path} is not a current fleet table ({error!r}); `l2atlas run` writes one"
            ) from error
    return cards
