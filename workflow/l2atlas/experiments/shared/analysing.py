"""What an analysis is given: `def analyse(job: AnalysisJob) -> Findings`."""

from dataclasses import dataclass
from typing import Generic

import numpy as np

from l2atlas.observations.store import Observation
from l2atlas.seeds import stream
from l2atlas.settings import AnalysisT


@dataclass(frozen=True)
class AnalysisJob(Generic[AnalysisT]):
    """One die's observations from one run."""

    experiment: str
    by_experiment: dict[str, list[Observation]]  # For each experiment it reads, by repeat.
    settings: AnalysisT  # The `analysis` part of its config section.
    seed: int

    @property
    def observations(self) -> list[Observation]:
        return self.by_experiment[self.experiment]

    def rng(self, *purpose: str | int) -> np.random.Generator:
        return stream(self.seed, self.experiment, *purpose)
