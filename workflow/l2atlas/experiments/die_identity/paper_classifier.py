"""Our reconstruction of the paper's classifier of cards: the nearest centroid of SM means."""

from collections.abc import Sequence

import numpy as np

from l2atlas.arrays import Floats, Mask
from l2atlas.experiments.findings import Result
from l2atlas.latency_map import mean_of_known
from l2atlas.models.identity.fingerprint import without_clock
from l2atlas.models.statistics import rms_distances


def classify_cards(cards: Sequence[Result]) -> tuple[Mask, Mask]:
    """Whether each test names the right card, on the training pages and on other pages.

    The tests are the last launch of each process. Training takes the first process's others.
    """
    cards = [card for card in cards if len(card.findings.model["sm_means_by_launch"][0]) > 1]
    if len(cards) < 2:
        return np.zeros(0, np.bool_), np.zeros(0, np.bool_)
    sms = [card.findings.model["fingerprint"]["sms"] for card in cards]
    shared = sorted(set.intersection(*map(set, sms)))
    training, held_out, other_pages = [], [], []
    for card, sms_of_card in zip(cards, sms, strict=True):
        first, *others = (
            np.array(launches, float)[:, np.searchsorted(sms_of_card, shared)]
            for launches in card.findings.model["sm_means_by_launch"]
        )
        training.append(mean_of_known(first[:-1], axis=0))
        held_out.append(first[-1:])
        other_pages.append(np.concatenate([first[:0], *(process[-1:] for process in others)]))
    centroids = without_clock(np.array(training))
    return _hits(held_out, centroids), _hits(other_pages, centroids)


def _hits(launches_of_card: list[Floats], centroids: Floats) -> Mask:
    truth = np.repeat(np.arange(len(centroids)), [len(launches) for launches in launches_of_card])
    if not len(truth):
        return np.zeros(0, np.bool_)
    distances = rms_distances(without_clock(np.concatenate(launches_of_card)), centroids)
    return np.asarray(distances.argmin(axis=1) == truth)
