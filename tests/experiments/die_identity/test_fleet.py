from dataclasses import replace

import numpy as np
import pytest

from l2atlas.config import load_config
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.die_identity import analysis, figures, fleet
from l2atlas.experiments.findings import ALL, Result
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.plotting import FigureJob
from l2atlas.report.statements import with_statements
from tests.experiment_runs import reloaded
from tests.planted import partitioned_die
from tests.planted_identity import observed
from tests.stored_maps import map_columns

SETTINGS = load_config().die_identity.analysis


def card(folder, name, plan, model="S1", clock=1.0, processes=2, run="default", mig=False, reps=2):
    die = partitioned_die(12, 6, seed=plan)
    die = replace(die, cycles={op: clock * grid for op, grid in die.cycles.items()})
    maps = [
        observed(map_columns(die.measure(96, reps, seed=[*name.encode(), process])[0]), mig=mig)
        for process in range(processes)
    ]
    findings = analysis.analyse(AnalysisJob("die_identity", {"map": maps}, SETTINGS, 0))
    gpu = {"model": model, "die": name}
    return reloaded(Result("die_identity", name, run, "shipped", findings, gpu), folder)


def combine(results, folder, settings=SETTINGS):
    return reloaded(Result("die_identity", ALL, ALL, "", fleet.combine(results, settings)), folder)


def test_twins_share_a_floor_plan(tmp_path):
    cards = [
        card(tmp_path, "a", plan=0),
        card(tmp_path, "b", plan=1),
        card(tmp_path, "twin of b", plan=1, clock=1.01),
        card(tmp_path, "c", plan=2, model="S2"),
    ]
    result = combine(cards, tmp_path)
    found = result.findings
    assert [row["floor_plan"] for row in found.exports["floor_plans"]] == [0, 1, 1, 2]
    assert found.tables["confusion"] == [
        {"truth": "same die", "undecided": 4, "different": 0},
        {"truth": "same model", "undecided": 1, "different": 2},
        {"truth": "other model", "undecided": 0, "different": 3},
    ]
    assert found.value("cards_of_one_model") == 3
    assert found.value("cards_told_apart") == pytest.approx(2 / 3)
    assert found.value("floor_plan_recognised") == 1
    assert len(found.exports["pairs"]) == 4 + 6
    # Each card has its own pages, which is all that the paper's classifier can see of twins.
    assert found.value("die_accuracy_means") == 1
    assert found.value("die_accuracy_means_other_pages") < 1
    assert [plot.name for plot in figures.draw(FigureJob(cards, result))] == [
        "distances",
        "floor_plans",
    ]


def test_two_runs_of_one_card_are_one_card(tmp_path):
    runs = [card(tmp_path, "a", 0, processes=1, run=run) for run in ("default", "quick")]
    found = combine(runs, tmp_path).findings
    assert found.value("cards_of_one_model") == 1
    assert found.tables["confusion"][0]["undecided"] == 1
    assert found.value("cards_told_apart") is None
    assert found.value("die_accuracy_means") is None


def test_a_repeat_with_a_slow_sm_is_not_recognised_as_the_same_floor_plan(tmp_path):
    die = partitioned_die(12, 6)
    extra = 20 * (np.arange(len(die.cycles["load"])) == 3)[:, None]
    slowed = replace(die, cycles={op: grid + extra for op, grid in die.cycles.items()})
    maps = [observed(map_columns(each.measure(96, 2)[0])) for each in (die, slowed)]
    findings = analysis.analyse(AnalysisJob("die_identity", {"map": maps}, SETTINGS, 0))
    result = Result("die_identity", "a", "default", "shipped", findings, {"model": "", "die": "a"})
    found = combine([reloaded(result, tmp_path)], tmp_path).findings
    (pair,) = found.exports["pairs"]
    assert (pair["floor_plan"], pair["die"]) == ("different", "undecided")
    assert found.value("floor_plan_recognised") == 0


def test_a_large_fleet_is_grouped_with_few_comparisons(tmp_path):
    cards = [card(tmp_path, f"card{i}", plan=i % 10, processes=1) for i in range(30)]
    found = combine(cards, tmp_path, SETTINGS.model_copy(update={"candidates": 3})).findings
    assert [row["floor_plan"] for row in found.exports["floor_plans"]] == [*range(10)] * 3
    assert len(found.exports["pairs"]) <= 3 * len(cards)


@pytest.mark.parametrize("all_pairs_up_to", [0, 24])
def test_the_margin_finds_the_twins_of_each_model(tmp_path, all_pairs_up_to):
    plans = {"a": ("S1", 0), "b": ("S1", 1), "c": ("S1", 0), "d": ("S2", 0), "e": ("S2", 2)}
    cards = [card(tmp_path, name, plan, model) for name, (model, plan) in plans.items()]
    settings = SETTINGS.model_copy(update={"all_pairs_up_to": all_pairs_up_to, "candidates": 1})
    twins, others = combine(cards, tmp_path, settings).findings.tables["margins"]
    assert (twins["closest_pair"], twins["twin_pairs"], twins["cards"]) == ("a c", 1, 3)
    assert twins["margin"] < 1.5 < 30 < others["margin"]


@pytest.mark.parametrize(("count", "matrix"), [(3, True), (26, False)])
def test_few_cards_get_a_matrix_and_many_the_sizes_of_their_plans(tmp_path, count, matrix):
    cards = [card(tmp_path, f"card{i}", plan=i % 2, processes=1) for i in range(count)]
    *_, plot = figures.draw(FigureJob(cards, combine(cards, tmp_path)))
    plot.figure.draw_without_rendering()
    assert bool(plot.figure.axes[0].images) == matrix


def test_maps_of_one_launch_give_the_papers_classifier_no_score(tmp_path):
    cards = [card(tmp_path, name, plan, reps=1) for plan, name in enumerate("ab")]
    found = combine(cards, tmp_path).findings
    assert found.value("cards_told_apart") == 1
    assert found.value("die_accuracy_means") is None
    assert "classifier" not in " ".join(with_statements(found, "die_identity", "fleet").statements)


def test_a_map_so_noisy_that_it_would_match_any_other_is_left_out():
    latency = partitioned_die(12, 6).measure(96, 2, noise=20)[0]
    job = AnalysisJob("die_identity", {"map": [observed(map_columns(latency))]}, SETTINGS, 0)
    with pytest.raises(NotSupportedError, match=r"unresolved|would match other floor plans"):
        analysis.analyse(job)


@pytest.mark.parametrize("count", [0, 1])
def test_no_die_or_one_gives_no_score(tmp_path, count):
    cards = [card(tmp_path, "a", 0, processes=1)][:count]
    result = combine(cards, tmp_path)
    assert result.findings.value("cards_of_one_model") == count
    assert result.findings.value("cards_told_apart") is None
    assert not list(figures.draw(FigureJob(cards, result)))


def test_a_mig_instance_is_left_out(tmp_path):
    with pytest.raises(NotSupportedError, match="MIG"):
        card(tmp_path, "a", 0, mig=True)
