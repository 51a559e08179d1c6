"""What the page is made from."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from l2atlas.experiments.findings import ALL, Result
from l2atlas.experiments.shared.naming import named_dies
from l2atlas.report.figure_files import captions_in, die_folder

MAX_DIES_SHOWN = 12  # Runs of each experiment. One of them all adds most of a megabyte.


@dataclass(frozen=True)
class Picture:
    png: str  # In base 64.
    caption: str


@dataclass(frozen=True)
class PageSources:
    folder: Path  # The page's own, with `models`, `figures` and `tables` in it.
    results: list[Result]  # In reading order, without their bulk.
    experiments: Sequence[str]
    skipped: Sequence[str] = ()  # Why each unusable observation was left out.
    overview_dies: Sequence[str] = ()

    @cached_property
    def runs(self) -> list[Result]:
        return [result for result in self.results if result.device != ALL]

    def of(self, experiment: str) -> list[Result]:
        return [run for run in self.runs if run.experiment == experiment]

    def shown(self, experiment: str) -> list[Result]:
        """The analysed runs that get a place of their own; those that the config names first."""
        analysed = [run for run in self.of(experiment) if not run.unsupported]
        named = named_dies(analysed, self.overview_dies)
        by_name = {run.name: run for run in (*named, *analysed)}
        return list(by_name.values())[: max(MAX_DIES_SHOWN, len(named))]

    def not_shown(self, experiment: str) -> list[str]:
        """The names of the other analysed runs."""
        shown = {run.name for run in self.shown(experiment)}
        return [
            run.name for run in self.of(experiment) if not (run.unsupported or run.name in shown)
        ]

    def with_bulk(self, run: Result) -> Result:
        return Result.load(self.folder / "models" / run.device / run.run / f"{run.experiment}.json")

    def pictures(self, experiment: str, die: Result | None = None) -> dict[str, Picture]:
        """By name: a die's own, or the overview's."""
        folder = self.folder / "figures" / experiment
        folder = die_folder(folder, die) if die else folder
        return {
            name: Picture(base64.b64encode((folder / f"{name}.png").read_bytes()).decode(), caption)
            for name, caption in captions_in(folder).items()
        }
