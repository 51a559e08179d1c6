"""Job: list the observations of one experiment that analysis will use."""

import argparse
import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from l2atlas import files
from l2atlas.errors import InputError, exit_on_failure
from l2atlas.experiments import NAMES, describe
from l2atlas.observations import catalog
from l2atlas.progress import say


def listing(request: Mapping[str, Any]) -> dict[str, list[int]]:
    """Size and age of each candidate. A file's name only rules it out, never in."""
    others = set(NAMES) - {request["experiment"]}
    return {
        str(path): [path.stat().st_size, path.stat().st_mtime_ns]
        for path in catalog.list_files(request["shipped"])
        if path.name.partition(".")[0] not in others
    }


def discard_if_stale(path: Path, request: Mapping[str, Any]) -> None:
    """Raw files are no rule's inputs, so Snakemake cannot see that one came or went."""
    try:
        index = json.loads(path.read_bytes())
        if index["request"] == request and index["listing"] == listing(request):
            return
    except (OSError, ValueError, KeyError):
        pass
    path.unlink(missing_ok=True)


def joined(indexes: Sequence[Path]) -> dict[tuple[str, str], list[str]]:
    """(device, run) -> files, for the dies and runs that every index has."""
    return _joined(tuple((path, path.stat().st_mtime_ns) for path in indexes))


@cache
def _joined(versions: tuple[tuple[Path, int], ...]) -> dict[tuple[str, str], list[str]]:
    tables = [
        {(row["device"], row["run"]): row["files"] for row in json.loads(path.read_bytes())["dies"]}
        for path, _ in versions
    ]
    shared = [die for die in tables[0] if all(die in table for table in tables)]
    return {die: [file for table in tables for file in table[die]] for die in shared}


def build(request: Mapping[str, Any]) -> dict[str, Any]:
    from l2atlas.observations import store

    candidates, headers, skipped = listing(request), [], []
    experiment = describe(request["experiment"])
    for path in map(Path, candidates):
        try:
            header = store.read_header(path)
            if header.provenance.experiment == experiment.name:
                if header.column_types != experiment.columns:
                    raise InputError(f"{path}: its columns are not those of {experiment.name}")
                headers.append(header)
        except InputError as problem:
            say(f"warning: skipping {problem}")
            skipped.append(str(problem))

    dies: dict[tuple[str, str], list[str]] = {}
    kept = (header for header in headers if not catalog.is_excluded(header, request["exclude"]))
    for key, header in catalog.newest(kept).items():
        dies.setdefault((key.device, key.run), []).append(str(header.path))
    return {
        "request": request,
        "dies": [{"device": d, "run": r, "files": chosen} for (d, r), chosen in dies.items()],
        "skipped": skipped,
        "listing": candidates,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("request", type=json.loads)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    files.replace(args.output, json.dumps(build(args.request), indent=1))


if __name__ == "__main__":
    with exit_on_failure():
        main()
