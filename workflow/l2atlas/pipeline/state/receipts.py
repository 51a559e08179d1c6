"""Receipts: the outputs that probes declare to Snakemake. Each holds the path of an observation."""

from dataclasses import asdict
from pathlib import Path

from l2atlas import files
from l2atlas.observations.catalog import Key
from l2atlas.pipeline import layout


def path_of(key: Key, started: str) -> str:
    return layout.receipt(key.experiment).format(**asdict(key), started=started)


def write(receipt: Path, observation: Path) -> None:
    files.replace(receipt, f"{observation}\n")


def observation_of(path: Path) -> Path:
    """The observation that a rule's input stands for. The input is a receipt, or that file."""
    return path if path.suffix == ".parquet" else Path(path.read_text(errors="replace").strip())


def input_for(key: Key, observation: Path) -> str:
    """The observation's receipt if it has one: Snakemake reruns a job whose inputs have changed."""
    written = sorted(Path().glob(path_of(key, "*")))
    return str(next((path for path in written if observation_of(path) == observation), observation))
