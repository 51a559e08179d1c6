"""Each classifier is trained on the first process's probes, and tested on the second's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.experiments.sm_identity.probes_by_sm import ProbeTable
from l2atlas.experiments.sm_identity.spec import (
    CHAIN,
    HISTOGRAM,
    OTHER_PAGES,
    QUARTERS,
    SAME_PAGES,
    TRAINING,
)
from l2atlas.models.sm_classifiers import AnyPagesClassifier, HistogramClassifier
from l2atlas.models.statistics import rms_distances

HISTOGRAMS, ANY_PAGES, FOREST, CENTROID = "histograms", "any_pages", "forest", "centroid"
SHUFFLED = "shuffled_labels"
_TESTS = (SAME_PAGES, OTHER_PAGES)
_JOINED_SHOTS = 3  # Each shot times other lines, so together they make one longer probe.


@dataclass(frozen=True)
class Guesses:
    """One method's answers at one size of probe."""

    method: str
    pages: str
    lines: int
    loads: int
    seconds: float  # Of one probe.
    truth: Ints
    answers: Ints
    sure: Mask | None = None  # Only the any-pages model can be unsure.


def train_histograms(table: ProbeTable, shuffle: np.random.Generator | None) -> HistogramClassifier:
    """With `shuffle`, the training probes get each other's labels."""
    probes = table.training(HISTOGRAM)
    if shuffle is not None:
        probes = replace(probes, sms=shuffle.permutation(probes.sms))
    sms = np.unique(probes.sms)
    counts = np.array([probes.values[probes.sms == sm].sum(axis=0) for sm in sms], np.int64)
    return HistogramClassifier(sms, table.bin_range[0], counts)


def histogram_trials(
    model: HistogramClassifier, table: ProbeTable, facts: dict[str, Any]
) -> Iterator[Guesses]:
    for pages in _TESTS:
        for probes in table.by_loads(pages, HISTOGRAM):
            sizes = _doublings(probes.values.shape[1])
            by_size = model.predictions_by_lines(probes.values, sizes)
            for lines, answers in zip(sizes, by_size, strict=True):
                seconds = _single_load_seconds(facts[pages], lines, probes.loads)
                yield Guesses(HISTOGRAMS, pages, lines, probes.loads, seconds, probes.sms, answers)


def train_any_pages(table: ProbeTable) -> AnyPagesClassifier:
    probes = table.training(QUARTERS)
    return AnyPagesClassifier.train(probes.sms, probes.values)


def any_pages_trials(
    model: AnyPagesClassifier, table: ProbeTable, facts: dict[str, Any]
) -> Iterator[Guesses]:
    for shots in table.by_loads(OTHER_PAGES, QUARTERS):
        sized = [shots.first_lines(lines) for lines in _doublings(shots.values.shape[1])]
        for probes in filter(None, [*sized, shots.joined(_JOINED_SHOTS)]):
            lines = probes.values.shape[1]
            seconds = _single_load_seconds(facts[OTHER_PAGES], lines, probes.loads)
            answers, sure = model.predict_and_check(probes.values)
            yield Guesses(
                ANY_PAGES, OTHER_PAGES, lines, probes.loads, seconds, probes.sms, answers, sure
            )


def mean_trials(
    table: ProbeTable, facts: dict[str, Any], trees: int, rng: np.random.Generator
) -> Iterator[Guesses]:
    """Our reconstruction of the paper's classifiers. Forests are slow, so they skip some sizes."""
    tests = [(pages, p) for pages in _TESTS for p in table.by_loads(pages, CHAIN)]
    for training in table.by_loads(TRAINING, CHAIN):
        sms, centroids = training.mean_by_sm()
        counts = _doublings(training.values.shape[1])
        for lines in counts:
            forest = None
            if lines in (counts[0], counts[len(counts) // 2], counts[-1]):
                seed = int(rng.integers(2**31))
                forest = _forest(training.values[:, :lines, 0], training.sms, trees, seed)
            for pages, probes in tests:
                if probes.loads != training.loads:
                    continue
                means = probes.values[:, :lines, 0]
                seconds = float(means.sum(axis=1).mean()) / facts[pages]["sm_mhz"] / 1e6
                size = (pages, lines, probes.loads, seconds, probes.sms)
                nearest = rms_distances(means, centroids[:, :lines, 0]).argmin(axis=1)
                yield Guesses(CENTROID, *size, sms[nearest])
                if forest is not None:
                    yield Guesses(FOREST, *size, forest.predict(means))


def _forest(means: Floats, sms: Ints, trees: int, seed: int) -> Any:
    import sklearn
    from sklearn.ensemble import RandomForestClassifier

    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return RandomForestClassifier(trees, random_state=seed).fit(means, sms)


def _single_load_seconds(facts: dict[str, Any], lines: int, loads: int) -> float:
    return float(lines * (loads + facts["warm_up_loads"]) * facts["ns_per_single_load"] / 1e9)


def _doublings(most: int) -> list[int]:
    """1, 2, 4, ... and `most` itself."""
    return sorted({most, *(2**power for power in range(most.bit_length()))})
