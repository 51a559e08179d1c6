"""Whose measurements the page shows, and what went wrong with any of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from l2atlas.experiments.findings import Result, Rows, run_name
from l2atlas.experiments.shared.naming import marked, named_dies
from l2atlas.report.groups import short_model
from l2atlas.report.html.merging import named
from l2atlas.report.html.sources import PageSources
from l2atlas.report.html.tables import PageTable, readable_table
from l2atlas.report.tables import read_csv
from l2atlas.report.wording import counted, listed, sentence


def cards_of(runs: Sequence[Result], origin: str) -> str:
    """As "5 dies (4 H100 and 1 H200)". Empty if there is none."""
    models = {run.device: short_model(run.gpu["model"]) for run in runs if run.origin == origin}
    counts = Counter(models.values())
    kinds = [f"{count} {model}" if len(counts) > 1 else model for model, count in counts.items()]
    return f"{counted(len(models), 'die')} ({listed(kinds)})" if models else ""


def warnings(sources: PageSources) -> list[str]:
    disturbed = list(dict.fromkeys(run.name for run in sources.runs if run.disturbed))
    coverage = read_csv(sources.folder / "tables/coverage.csv")
    unfinished = list(coverage["device"][coverage["status"] != "measured"].unique())
    notes = [
        *(
            f"Left out: {r.experiment} of {r.label}: {r.status}"
            for r in sources.results
            if r.failed
        ),
        *(f"Left out: {note}" for note in sources.skipped),
        *(
            f"The config key `overview_dies` names `{name}`, and there is no such die"
            for name in sources.overview_dies
            if not named_dies(sources.runs, [name])
        ),
    ]
    if disturbed:
        notes.append(f"Some runs were disturbed, and are marked so, on {named(disturbed)}")
    if unfinished:
        notes.append(f"Not everything was measured on {named(unfinished)}; the last tables say why")
    return [sentence(note) for note in notes]


def die_tables(sources: PageSources) -> list[PageTable]:
    experiments = Counter(run.name for run in sources.runs)
    facts = {
        run.name: {
            "model": short_model(run.gpu["model"]),
            "sms": run.gpu["sms"],
            "l2_bytes": run.gpu["l2_bytes"],
            "experiments": experiments[run.name],
            "date": run.time[:10],
        }
        for run in sources.runs
    }
    coverage, fleet = (_by_run(sources, name) for name in ("coverage", "fleet"))
    dies = [
        _only(row, "device", "origin")
        | facts.get(row["device"], {})
        | _only(row, "missing", "note")
        for row in coverage
    ]
    for row in fleet:
        row["device"] = marked(row["device"], disturbed=row["disturbed"])
    peers = [_only(row, "device", "sm_mhz", "load_mean", "model_") for row in fleet]
    history = [_only(row, "device", "previous_") for row in fleet if pd.notna(row["previous_run"])]
    tables = [readable_table("coverage", dies)] if dies else []
    if len(peers) > 1:
        tables.append(readable_table("fleet", peers))
    if history:
        caption = "The change of each die's map of loads since its previous run at the same clock."
        tables.append(replace(readable_table("fleet", history), caption=caption))
    return tables


def _by_run(sources: PageSources, table: str) -> Rows:
    rows = read_csv(sources.folder / f"tables/{table}.csv").to_dict("records")
    return [
        {str(key): value for key, value in row.items()}
        | {"device": run_name(row["device"], row["run"])}
        for row in rows
    ]


def _only(row: dict[str, Any], *beginnings: str) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key.startswith(beginnings)}
