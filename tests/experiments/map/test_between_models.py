import numpy as np
import pytest

from l2atlas.experiments.findings import Findings, Quantity, Result
from l2atlas.experiments.map.fleet import combine
from l2atlas.experiments.map.model import MapModel
from l2atlas.models.geometry.lowrank import LowRankModel
from l2atlas.plain import to_plain

TERMS = np.random.default_rng(0).normal(size=(3, 200))


def card(model, die, term, load_range=0.3, run="default"):
    sms = np.arange(len(term))
    findings = Findings(
        [Quantity("load_range", "fraction", load_range)],
        model=to_plain(MapModel(sms, 0 * sms, [0], {}, LowRankModel(0, term, [0], [], []))),
    )
    gpu = {"model": model, "die": die, "mig": False}
    return Result("map", f"{model}-{die}", run, "shipped", findings, gpu)


def test_every_card_counts_and_cards_of_one_model_are_the_control():
    cards = [
        card("s1", "a", TERMS[0]),
        card("s1", "a", TERMS[0], run="again"),
        card("s1", "b", TERMS[1], load_range=0.01),
        card("s2", "c", TERMS[2]),
        card("s2", "d", TERMS[1][:150]),
    ]
    found = combine(cards, {})
    assert found.value("between_models_r") == pytest.approx(1)
    assert abs(found.value("within_model_r")) < 0.3
    assert found.value("smallest_model_range") == 0.01
    assert [row["pairs"] for row in found.tables["between_models"]] == [1, 4, 1]


def test_one_card_is_compared_with_nothing():
    assert [q.name for q in combine([card("s1", "a", TERMS[0])], {}).quantities] == ["gpu_models"]
