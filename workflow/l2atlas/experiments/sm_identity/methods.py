"""Each classifier is trained on the first process's probes, and tested on the second's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from l2atlas.arrays import Ints, Mask
from l2atlas.experiments.sm_identity.probes_by_sm import Probes, ProbeTable
from l2atlas.experiments.sm_identity.spec import CHAIN, HISTOGRAM, QUARTERS, TRAINING
from l2atlas.models.sm_classifiers import AnyPagesClassifier, HistogramClassifier
from l2atlas.models.statistics import rms_distances

HISTOGRAMS, ANY_PAGES, FOREST, CENTROID = "histograms", "any_pages", "forest", "centroid"
SHUFFLED = "shuffled_labels"
_JOINED_SHOTS = 3  # Each shot times other lines, so together they make one longer probe.


class Trial(NamedTuple):
    """One method's answers at one size of probe."""

    method: str
    probes: Probes
    answers: Ints
    sure: Mask | None = None  # Only the any-pages model can be unsure.


def train_histograms(table: ProbeTable, shuffle: np.random.Generator | None) -> HistogramClassifier:
    """With `shuffle`, the training probes get each other's labels."""
    probes = table.training(HISTOGRAM)
    labels = shuffle.permutation(probes.sms) if shuffle else probes.sms
    sms = np.unique(labels)
    counts = np.array([probes.values[labels == sm].sum(axis=0) for sm in sms], np.int64)
    return HistogramClassifier(sms, table.bin_range[0], counts)


def histogram_trials(name: str, model: HistogramClassifier, tests: list[Probes]) -> Iterator[Trial]:
    for probes in tests:
        sizes = _sizes(probes, 2)
        by_size = model.predictions_by_lines(probes.values, sizes)
        for lines, answers in zip(sizes, by_size, strict=True):
            yield Trial(name, probes.first_lines(lines), answers)


def train_any_pages(table: ProbeTable) -> AnyPagesClassifier:
    probes = table.training(QUARTERS)
    return AnyPagesClassifier.train(probes.sms, probes.values)


def any_pages_trials(model: AnyPagesClassifier, table: ProbeTable) -> Iterator[Trial]:
    """This model is the slowest, so its sizes are further apart."""
    for shots in table.tests(QUARTERS):
        sized = [*map(shots.first_lines, _sizes(shots, 4)), shots.joined(_JOINED_SHOTS)]
        for probes in filter(None, sized):
            yield Trial(ANY_PAGES, probes, *model.predict_and_check(probes.values))


def mean_trials(table: ProbeTable, trees: int, rng: np.random.Generator) -> Iterator[Trial]:
    """Our reconstruction of the paper's classifiers. Forests are slow, so they skip some sizes."""
    from sklearn.ensemble import RandomForestClassifier

    for training in table.by_loads(TRAINING, CHAIN):
        sms, sizes = np.unique(training.sms), _sizes(training, 2)
        for lines in sizes:
            means, forest = training.values[:, :lines, 0], None
            centroids = np.array([means[training.sms == sm].mean(axis=0) for sm in sms])
            if lines in (sizes[0], sizes[len(sizes) // 2], sizes[-1]):
                forest = RandomForestClassifier(trees, random_state=int(rng.integers(2**31)))
                forest.fit(means, training.sms)
            tests = [p.first_lines(lines) for p in table.tests(CHAIN) if p.loads == training.loads]
            for probes in tests:
                nearest = rms_distances(probes.values[..., 0], centroids).argmin(axis=1)
                yield Trial(CENTROID, probes, sms[nearest])
                if forest is not None:
                    yield Trial(FOREST, probes, forest.predict(probes.values[..., 0]))


def _sizes(probes: Probes, factor: int) -> list[int]:
    """Numbers of lines: the powers of `factor`, and all of them."""
    most = probes.values.shape[1]
    return sorted({min(factor**power, most) for power in range(most.bit_length() + 1)})
