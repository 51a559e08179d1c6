"""Pack the artifact."""

from pathlib import Path
from typing import Any

from l2atlas.observations import catalog, store
from l2atlas.pipeline.state import receipts
from l2atlas.report.artifact import write_artifact


def pack(
    config: dict[str, Any], observations: list[Path], derived: list[Path], archive: Path
) -> None:
    results = {}
    for path in map(receipts.observation_of, observations):
        # The user's folder or file name may be that of a host.
        store_folder = catalog.RAW / "shipped" if catalog.is_shipped(path) else catalog.RAW
        results[store_folder / store.read_header(path).standard_path] = path
    for root in derived:
        results |= {path: path for path in (root, *root.rglob("[!.]*")) if path.is_file()}
    write_artifact(archive, results, config)
