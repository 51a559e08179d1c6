"""The dies that are hardest to name SMs on."""

import numpy as np
import pytest

from l2atlas import paths
from l2atlas.experiments.sm_identity import methods
from l2atlas.experiments.sm_identity.probes_by_sm import Probes, ProbeTable
from l2atlas.observations import store


def table_of(die):
    return ProbeTable(store.read(min(paths.SHIPPED.glob(f"{die}/*/sm_identity.0.*"))).columns)


def test_same_pages_where_two_of_six_lines_moved():
    table = table_of("h200-3115013b")
    model = methods.train_histograms(table, None)
    probes = table.by_loads("same_pages", "histogram")[-1]
    bins = np.arange(probes.values.shape[-1])
    for step in (1, 1.01):
        target = np.rint((model.first_cycle + bins) * step) - model.first_cycle
        counts = probes.values @ (target.clip(0, bins[-1])[:, None] == bins)
        assert np.mean(model.predict(counts) == probes.sms) >= 0.99


@pytest.mark.parametrize("die", ["h200-8b826925", "h100-43e9fb34"])
def test_other_pages_where_five_slices_moved_or_the_clock_really_stepped(die):
    table = table_of(die)
    probes = table.by_loads("other_pages", "quarters")[-1].joined(3)
    answers, sure = methods.train_any_pages(table).predict_and_check(probes.values)
    assert np.mean(answers == probes.sms) >= 0.95
    assert np.mean(sure & (answers != probes.sms)) <= 0.01
    assert sure.mean() > 0.5


def test_other_pages_where_the_spread_changed():
    table = table_of("h100-c6da36a5")
    probes = table.by_loads("other_pages", "quarters")[-1].joined(3)
    answers, sure = methods.train_any_pages(table).predict_and_check(probes.values)
    assert np.mean(answers == probes.sms) >= 0.8
    assert np.mean(sure & (answers != probes.sms)) <= 0.01


def test_only_shots_of_one_sm_are_joined():
    probes = Probes(np.array([4, 7, 9, 4, 7, 4]), np.arange(6.0).reshape(6, 1, 1), 4, "test")
    joined = probes.joined(2)
    assert (joined.sms.tolist(), joined.values[..., 0].tolist()) == ([4, 7], [[0, 3], [1, 4]])
    assert probes.joined(3) is None
