"""Job: pack the artifact."""

import argparse
import json
from pathlib import Path

from l2atlas import paths
from l2atlas.errors import exit_on_failure
from l2atlas.observations import catalog
from l2atlas.pipeline import index, layout
from l2atlas.report.artifact import write_artifact


def _project_member(path: Path) -> Path:
    if path.is_relative_to(paths.ROOT):
        return path.relative_to(paths.ROOT)
    return Path("workflow/l2atlas") / path.relative_to(paths.PACKAGE)  # An installed package.


def _observation_member(path: Path) -> Path:
    return path if path.is_relative_to(catalog.RAW) else path.relative_to(paths.ROOT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("request", type=json.loads)
    parser.add_argument("output", type=Path)
    parser.add_argument("derived", type=Path, nargs="+")
    args = parser.parse_args()

    members = {_project_member(path): path for path in layout.project_files()}
    for name in args.request["indexes"]:
        for used in index.joined([Path(name)]).values():
            members |= {_observation_member(Path(path)): Path(path) for path in used}
    for root in args.derived:
        members |= {path: path for path in (root, *root.rglob("[!.]*")) if path.is_file()}
    write_artifact(args.output, members, args.request["config"])


if __name__ == "__main__":
    with exit_on_failure():
        main()
