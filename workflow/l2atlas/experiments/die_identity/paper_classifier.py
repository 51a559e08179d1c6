"""Our reconstruction of the paper's classifier of cards: the nearest centroid of SM means."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.experiments.findings import Result
from l2atlas.latency_map import mean_of_known
from l2atlas.models.identity.fingerprint import without_clock
from l2atlas.models.statistics import rms_distances


def classify_cards(cards_of_model: Iterable[Sequence[Result]]) -> tuple[list[bool], list[bool]]:
    """Whether each test names the right card of its model, on the training pages and on others.

    The tests are the last launch of each process. Training takes the first process's others.
    """
    same_pages, other_pages = [], []
    for cards in cards_of_model:
        usable = [card for card in cards if len(card.findings.model["sm_means_by_launch"][0]) > 1]
        if len(usable) < 2:
            continue
        sms = reduce(np.intersect1d, (card.findings.model["fingerprint"]["sms"] for card in usable))
        by_card = [_processes(card, sms) for card in usable]
        centroids = without_clock(np.array([mean_of_known(first[:-1], 0) for first, *_ in by_card]))
        for truth, processes in enumerate(by_card):
            tests = without_clock(np.array([launches[-1] for launches in processes]))
            right = rms_distances(tests, centroids).argmin(axis=1) == truth
            same_pages.append(right[0])
            other_pages += right[1:].tolist()
    return same_pages, other_pages


def _processes(card: Result, sms: Ints) -> list[Floats]:
    """For each process, the mean latency of these SMs as [launch, sm]."""
    model = card.findings.model
    columns = np.searchsorted(model["fingerprint"]["sms"], sms)
    return [np.array(launches, float)[:, columns] for launches in model["sm_means_by_launch"]]
