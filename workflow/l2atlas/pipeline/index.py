"""Job: list the observations of one experiment that analysis will use."""

import argparse
import json
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from l2atlas import files
from l2atlas.errors import InputError, exit_on_failure
from l2atlas.experiments import NAMES
from l2atlas.observations import catalog
from l2atlas.pipeline.soundness import sound_header
from l2atlas.progress import say


def candidates(experiment: str, shipped: bool) -> list[Path]:
    """The files that may hold this experiment. A file's name only rules it out, never in."""
    others = set(NAMES) - {experiment}
    return [p for p in catalog.list_files(shipped) if p.name.partition(".")[0] not in others]


def listing(request: Mapping[str, Any]) -> dict[str, list[int]]:
    return {str(p): files.version(p) for p in candidates(request["experiment"], request["shipped"])}


def discard_if_stale(path: Path, request: Mapping[str, Any]) -> list[str]:
    """Raw files are no rule's inputs, so Snakemake cannot see that one came or went.

    Returns why files were skipped, if the index stands and so will not say it again.
    """
    try:
        index = json.loads(path.read_bytes())
        if index["request"] == request and index["listing"] == listing(request):
            return list(index["skipped"])
    except (OSError, ValueError, KeyError):
        pass
    path.unlink(missing_ok=True)
    files.replace(trigger_of(path), f"{time.time_ns()}\n")
    return []


def trigger_of(path: Path | str) -> Path:
    """An input of the index, renewed when that is discarded.

    Snakemake does not make a missing file again for a target that is otherwise up to date.
    """
    return Path(path).with_suffix(".discarded")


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
    listed, headers, skipped = listing(request), [], []
    for path in map(Path, listed):
        try:
            if "{" in str(path):
                raise InputError(f"{path}: Snakemake takes braces for a wildcard; rename it")
            header = sound_header(path)
            if header.provenance.experiment == request["experiment"]:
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
        "listing": listed,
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
