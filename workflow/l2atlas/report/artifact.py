"""The artifact: one archive from which every table can be made again without a GPU."""

import gzip
import hashlib
import io
import platform
import tarfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from l2atlas import files

TOP_FOLDER = "l2atlas-artifact"


def write_artifact(output: Path, members: Mapping[Path, Path], config: dict[str, Any]) -> None:
    """Pack `members` (name in the archive -> file) with the config, versions and checksums."""
    contents = {str(name): source.read_bytes() for name, source in members.items()}
    contents["artifact-config.yaml"] = yaml.safe_dump(config, sort_keys=False).encode()
    contents["VERSIONS.txt"] = _versions().encode()
    contents["SHA256SUMS"] = "".join(
        f"{hashlib.sha256(content).hexdigest()}  {name}\n"
        for name, content in sorted(contents.items())
    ).encode()

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in sorted(contents.items()):
            entry = tarfile.TarInfo(f"{TOP_FOLDER}/{name}")  # No owner and no time.
            entry.size = len(content)
            entry.mode = 0o755 if content.startswith(b"#!") else 0o644
            tar.addfile(entry, io.BytesIO(content))
    files.replace(output, gzip.compress(archive.getvalue(), compresslevel=6, mtime=0))


def _versions() -> str:
    packages = sorted({f"{d.name}=={d.version}" for d in metadata.distributions()}, key=str.lower)
    return "\n".join([f"# Python {platform.python_version()}", *packages]) + "\n"
