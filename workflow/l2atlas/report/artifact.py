"""The artifact: one archive from which every table can be made again without a GPU.

It is meant to be published, so it holds nothing that names the user's hosts, GPUs or accounts.
"""

import gzip
import hashlib
import io
import platform
import shutil
import subprocess
import tarfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from l2atlas import files, paths
from l2atlas.errors import InputError
from l2atlas.experiments import NAMES
from l2atlas.yaml_files import read_yaml

TOP_FOLDER = "l2atlas-artifact"

# The config keys that can hold a UUID or a host's name, and the defaults that replace them.
PRIVATE_KEYS = {"devices": "auto", "nodes": [], "exclude": []}
# A profile keeps only these keys. Others can name an account, a partition or a folder.
_PROFILE_KEYS = (
    *("executor", "jobs", "local-cores", "latency-wait", "slurm-pass-command-as-script"),
    *("rerun-incomplete", "rerun-triggers", "scheduler", "scheduler-subsample"),
    *("keep-going", "quiet"),
)
# What is needed to run the workflow is packed even if it is new, such as an added experiment.
_SOURCES = (
    *("Snakefile", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "CITATION.cff"),
    *("pyproject.toml", "reproduce", ".gitignore", "seeds/seeds.yaml", "config/reference.csv"),
    *("config/README.md", "config/config.yaml", "config/claims.yaml", "config/headlines.yaml"),
    *("config/figures.mplstyle", "config/figures.ttf", "hatch_build.py"),
    *(f"config/experiments/{name}.yaml" for name in NAMES),
    *("profiles/default/config.yaml", "profiles/slurm/config.yaml"),
    *("kernels/**/*.cu", "kernels/**/*.cuh", "workflow/rules/*.smk", "workflow/envs/l2atlas.yaml"),
)
_PACKAGE_SOURCES = ("**/*.py", "**/*.j2")
# In these folders, only the files that came with the project are packed.
_OTHER_FOLDERS = ("benchmarks", "docs", "examples", "requirements", "tests", "workflow")
_DATE = 946684800  # 2000-01-01, for every member. Snakemake would ignore a date of 0.


def project_files() -> dict[Path, Path]:
    """The code, seeds, config and docs: each one's name in the archive, and its file."""
    found = {path for pattern in _SOURCES for path in paths.ROOT.glob(pattern)}
    for path in _distributed_files():
        if path.relative_to(paths.ROOT).parts[0] in _OTHER_FOLDERS:
            found.add(path)
    members = {path.relative_to(paths.ROOT): path for path in found}
    # An installed package lies outside the rest of the project, and holds only what it came with.
    for pattern in _PACKAGE_SOURCES if paths.IN_CHECKOUT else ["**/*"]:
        for path in paths.PACKAGE.glob(pattern):
            if paths.IN_CHECKOUT or not path.is_relative_to(paths.ROOT):
                members["workflow" / path.relative_to(paths.PACKAGE.parent)] = path
    return {
        name: path
        for name, path in sorted(members.items())
        if path.is_file() and "__pycache__" not in name.parts
    }


def _distributed_files() -> list[Path]:
    """By git in a clone, and by the checksums in an unpacked artifact. A wheel has no others."""
    if (paths.ROOT / ".git").exists() and shutil.which("git"):
        listed = subprocess.run(["git", "ls-files", "-z"], cwd=paths.ROOT, capture_output=True)
        if listed.returncode:
            raise InputError(f"git cannot list the project's files: {listed.stderr.decode()}")
        return [paths.ROOT / name for name in listed.stdout.decode().split("\0") if name]
    if (checksums := paths.ROOT / "SHA256SUMS").exists():
        return [paths.ROOT / line.partition("  ")[2] for line in checksums.read_text().splitlines()]
    return [path for folder in _OTHER_FOLDERS for path in (paths.ROOT / folder).rglob("[!.]*")]


def write_artifact(output: Path, results: Mapping[Path, Path], config: dict[str, Any]) -> None:
    """Pack the project and `results` (name in the archive -> file), with versions and checksums."""
    members = project_files() | dict(results)
    contents = {str(name): _public_content(name, path) for name, path in members.items()}
    contents["artifact-config.yaml"] = _as_yaml(config | PRIVATE_KEYS | {"devices": "none"})
    contents["VERSIONS.txt"] = _versions().encode()
    contents["SHA256SUMS"] = "".join(
        f"{hashlib.sha256(content).hexdigest()}  {name}\n"
        for name, content in sorted(contents.items())
    ).encode()

    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in sorted(contents.items()):
            entry = tarfile.TarInfo(f"{TOP_FOLDER}/{name}")
            entry.size, entry.mtime = len(content), _DATE
            entry.mode = 0o755 if content.startswith(b"#!") else 0o644
            tar.addfile(entry, io.BytesIO(content))
    files.replace(output, gzip.compress(archive.getvalue(), compresslevel=6, mtime=0))


def _public_content(name: Path, path: Path) -> bytes:
    """Users edit the config and the profiles for their site, so only chosen values are copied."""
    if name == Path("config/config.yaml"):
        return _as_yaml(read_yaml(path) | PRIVATE_KEYS)
    if name.parts[0] == "profiles":
        return _as_yaml({key: v for key, v in read_yaml(path).items() if key in _PROFILE_KEYS})
    return path.read_bytes()


def _as_yaml(values: dict[str, Any]) -> bytes:
    return yaml.safe_dump(values, sort_keys=False).encode()


def _versions() -> str:
    packages = sorted({f"{d.name}=={d.version}" for d in metadata.distributions()}, key=str.lower)
    return "\n".join([f"# Python {platform.python_version()}", *packages]) + "\n"
