"""What `l2atlas.load` returns: a folder of results as pandas DataFrames."""

import os
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from l2atlas.errors import InputError
from l2atlas.experiments import NAMES
from l2atlas.experiments.findings import ALL, SHIPPED, Result, in_reading_order
from l2atlas.report.summary import write_summary
from l2atlas.report.tables import read_csv

if TYPE_CHECKING:
    from l2atlas.models.cache.cache_model import CacheModel


class ResultsFolder:
    """Each file is read when it is first asked for."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._tables = self.folder / "tables"
        if not any(self._tables.glob("*/sources.csv")):
            raise InputError(
                f"{self.folder} holds no tables of l2atlas: name the folder `results` that "
                "`l2atlas run` wrote"
            )

    def __repr__(self) -> str:
        return f"l2atlas.load({str(self.folder)!r})"

    @cached_property
    def devices(self) -> list[str]:
        """The names of the dies, those measured here first."""
        dies = pd.concat(map(read_csv, self._tables.glob("*/sources.csv")))
        ordered = sorted(zip(dies["origin"] == SHIPPED, dies["device"], strict=True))
        return list(dict.fromkeys(device for _, device in ordered))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """summary.csv: a row for each die, run and quantity."""
        return self._across_experiments("summary")

    @cached_property
    def claims(self) -> pd.DataFrame:
        """claims.csv: the verdicts on the paper's claims."""
        return self._across_experiments("claims")

    def latency(self, device: str, op: str = "load", run: str | None = None) -> pd.DataFrame:
        """Cycles from each SM (rows, by %smid) to each slice (columns).

        `run` is needed only if the die has several maps, and none is of the run `default`.
        """
        model = self._model("map", device, run)
        _require("operation", op, model["cycles"])
        sms = pd.Index(model["sms"], name="sm")
        return pd.DataFrame(model["cycles"][op], sms, dtype=float).rename_axis(columns="slice")

    def cache_model(self, device: str, run: str | None = None) -> "CacheModel":
        """The die's L2 as `sets` found it, which locates addresses and simulates traces."""
        from l2atlas.models.cache.cache_model import CacheModel  # It loads numba.

        model = self._model("sets", device, run)
        if model["no_hash"]:
            raise InputError(f"{device} has no cache model: {model['no_hash']}")
        return CacheModel.from_plain(model)

    def table(self, experiment: str, name: str) -> pd.DataFrame:
        """One of an experiment's tables, or one of its exports with the rows of every die."""
        written = (path.parent.name for path in self._tables.glob("*/sources.csv"))
        _require("experiment", experiment, written)
        folder = self._tables / experiment
        # Exports lie in a folder for each die and run. One that is no longer a source is stale.
        sources = read_csv(folder / "sources.csv")
        dies = [*map(Path, sources["device"], sources["run"]), Path(ALL, ALL)]
        found: dict[str, list[Path]] = {}
        for path in (path for die in dies for path in (folder / die).glob("*.csv")):
            found.setdefault(path.stem, []).append(path)
        found |= {path.stem: [path] for path in folder.glob("*.csv")}
        _require(f"table of {experiment}", name, found)
        return pd.concat(map(read_csv, found[name]), ignore_index=True)

    def _model(self, experiment: str, device: str, run: str | None) -> dict[str, Any]:
        sources = self.table(experiment, "sources")
        _require(f"{experiment} result for the device", device, sources["device"])
        runs = list(sources["run"][sources["device"] == device])
        run = run or (runs[0] if len(runs) == 1 else "default")
        _require(f"{experiment} result for {device} in the run", run, runs)
        result = Result.load(self.folder / "models" / device / run / f"{experiment}.json")
        if result.unsupported:
            raise InputError(f"{result.name} has no {experiment}: {result.status}")
        if result.disturbed:
            warnings.warn(f"{result.name}: {result.disturbed}", stacklevel=3)
        return result.findings.model

    def _across_experiments(self, name: str) -> pd.DataFrame:
        """The target of one experiment leaves this table as it was, so it may be made afresh."""
        path = self._tables / f"{name}.csv"
        changed = [model.stat().st_mtime for model in self.folder.glob("models/**/*.json")]
        if path.is_file() and path.stat().st_mtime >= max(changed, default=0):
            return read_csv(path)
        results = in_reading_order(Result.load(model, bulk=False) for model in self._models())
        with TemporaryDirectory() as folder:
            write_summary(results, Path(folder))
            return read_csv(Path(folder, path.name))

    def _models(self) -> Iterator[Path]:
        """Those that the experiments' tables were made from. Any other is of an excluded die."""
        for name in NAMES:
            if (sources := self._tables / name / "sources.csv").is_file():
                for die in read_csv(sources).to_dict("records"):
                    yield self.folder / "models" / die["device"] / die["run"] / f"{name}.json"
                yield from self.folder.glob(f"models/{name}.all.json")


def _require(kind: str, wanted: str, known: Iterable[str]) -> None:
    if wanted not in (names := sorted(set(known))):
        raise InputError(f"there is no {kind} {wanted!r}; there is {', '.join(names) or 'none'}")
