import numpy as np
import pytest

from l2atlas.errors import InputError
from l2atlas.models.accuracy import share_interval
from l2atlas.models.sm_classifiers import (
    UNSURE,
    AnyPagesClassifier,
    HistogramClassifier,
    quarter_means,
)
from l2atlas.plain import to_plain
from tests.planted import additive_die, partitioned_die
from tests.planted_identity import single_loads

GAPS = np.r_[0:8, 12:20, 40:48]


def accuracies(die, spread):
    """Of the model for known lines, and of the one for any lines."""
    rng = np.random.default_rng(0)

    def timed(slices):
        return single_loads(die, slices, 64, rng, spread)

    empty = HistogramClassifier(die.sms, 200, np.zeros((0, 0, 200)))
    known = HistogramClassifier(die.sms, 200, empty.histograms(timed(np.arange(4))))
    training, test = (quarter_means(timed(rng.integers(die.slices, size=n))) for n in (100, 16))
    answers = (
        known.predict(known.histograms(timed(np.arange(4)))),
        AnyPagesClassifier.train(die.sms, training).predict(test),
    )
    return [np.mean(named == die.sms) for named in answers]


@pytest.mark.parametrize(
    "die", [partitioned_die(sm_ids=GAPS), additive_die(np.linspace(-20, 20, 12), sms=30)]
)
def test_distributions_name_every_sm(die):
    assert accuracies(die, spread=3) == [1, 1]


def test_sms_of_a_tpc_with_one_distribution_are_not_told_apart():
    assert all(0.25 < share < 0.75 for share in accuracies(partitioned_die(sms=64), spread=0))


def test_latencies_beyond_the_bins_fall_into_the_outer_ones():
    model = HistogramClassifier(np.arange(2), 10, np.ones((2, 1, 3)))
    assert model.histograms(np.array([[[0, 11, 11, 60000]]])).tolist() == [[[1, 2, 1]]]


def test_probes_of_the_wrong_shape_are_refused():
    with pytest.raises(InputError, match="up to 1 lines"):
        HistogramClassifier(np.arange(2), 10, np.ones((2, 1, 3))).predict(np.ones((1, 2, 3)))
    with pytest.raises(InputError, match="quarters"):
        AnyPagesClassifier(np.arange(2), np.ones((2, 1, 4)), 1).predict(np.ones((1, 2, 32)))
    with pytest.raises(InputError, match="multiple of 4"):
        quarter_means(np.ones((1, 6)))


def test_the_interval_of_a_perfect_score_follows_the_rule_of_three():
    assert share_interval([True] * 1000) == pytest.approx((1, 1 - 3.69 / 1000, 1), abs=1e-4)
    assert share_interval([False, True]) == pytest.approx((0.5, 0.0126, 0.9874), abs=1e-4)
    assert np.isnan(share_interval([]).value)


def test_a_gpc_whose_clock_sagged_is_still_named():
    sharp, broad = [0, 0, 0, 50, 50, 0, 0], [0, 10, 40, 40, 10, 0, 0]
    model = HistogramClassifier(np.array([4, 5]), 280, np.array([[sharp], [broad]], float))
    assert model.predict(np.array([[np.roll(sharp, -1)]])).tolist() == [4]


def test_a_slice_that_training_missed_does_not_outvote_the_rest():
    slices = np.array([[260.0, 280, 300], [260.5, 280.5, 340]])[..., None] + np.arange(4)
    probe = np.array([[260.0, 280, 340]])[..., None] + np.arange(4)
    assert AnyPagesClassifier(np.array([4, 5]), slices, 0.4).predict(probe).tolist() == [4]


def trained(die, rng):
    return AnyPagesClassifier.train(die.sms, probes(die, 200, rng))


def probes(die, lines, rng):
    return quarter_means(single_loads(die, rng.integers(die.slices, size=lines), 64, rng))


@pytest.mark.parametrize("seed", range(8))
def test_a_step_of_the_clock_is_fitted_out_of_each_probe(seed):
    rng, die = np.random.default_rng(seed), partitioned_die(seed=seed)
    steps = rng.uniform(0.985, 1.015, (len(die.sms), 1, 1))
    on_sm_clock = rng.uniform(0, 120)
    stepped = on_sm_clock + steps * (probes(die, 32, rng) - on_sm_clock)
    assert trained(die, rng).predict(stepped).tolist() == die.sms.tolist()

    training, test = (single_loads(die, np.arange(6), 256, rng) for _ in range(2))
    empty = HistogramClassifier(die.sms, 240, np.zeros((0, 0, 90)))
    known = HistogramClassifier(die.sms, 240, empty.histograms(training))
    counts = known.histograms(np.floor(test * steps + rng.random(test.shape)))
    assert known.predict(counts).tolist() == die.sms.tolist()


def mirrored_and_stepped(seed):
    """A model of 12 pairs of mirrored SMs, and a probe of each after a step that changes shapes.

    As on Hopper, a pair differs a little in every slice's spread, and in the mean of a few.
    """
    rng = np.random.default_rng(seed)
    means = np.repeat(rng.uniform(250, 330, (12, 40, 1)), 2, axis=0)
    means[::2, :4] += 1
    spread = np.repeat(rng.uniform(2, 5, (12, 40, 1)), 2, axis=0)
    spread[::2] += rng.normal(0.3, 0.1, (12, 40, 1))

    def timed(means, spread, lines):
        quarters = (means + spread * np.linspace(-1, 1, 4))[:, rng.integers(40, size=lines)]
        return quarters + rng.normal(0, 0.15, quarters.shape)

    model = AnyPagesClassifier.train(np.arange(24), timed(means, spread, 300))
    return model, timed(
        140 + 0.9925 * (means - 140), spread + rng.normal(-0.1, 0.2, (24, 1, 1)), 96
    )


def test_a_step_that_changes_shapes_does_not_swap_mirrored_sms():
    dies = map(mirrored_and_stepped, range(12))
    assert np.mean([model.predict(stepped) == model.sms for model, stepped in dies]) >= 0.97


def test_an_answer_does_not_depend_on_the_other_probes():
    model, stepped = mirrored_and_stepped(0)
    alone = [model.predict_if_sure(probe[None]).item() for probe in stepped]
    assert alone == model.predict_if_sure(stepped).tolist()


def test_a_large_change_of_spread_gives_no_sure_and_wrong_answer():
    for seed in range(4):
        model, stepped = mirrored_and_stepped(seed)
        change = np.random.default_rng(seed).normal(-0.4, 0.4, (*stepped.shape[:2], 1))
        answers = model.predict_if_sure(stepped + change * np.linspace(-1, 1, 4))
        assert np.all((answers == model.sms) | (answers == UNSURE))


@pytest.mark.filterwarnings("error")
def test_an_interrupted_line_changes_no_answer():
    rng, die = np.random.default_rng(0), partitioned_die()
    model, test = trained(die, rng), probes(die, 48, rng)
    test[:, 3, -1] += 4000
    assert model.predict(test).tolist() == die.sms.tolist()


def test_a_step_is_fitted_out_of_lines_of_nearly_one_latency():
    shapes = np.array([[-3, -1, 1, 3], [-6, -2, 2, 6]])
    model = AnyPagesClassifier(np.arange(2), np.add(shapes, [[300], [300.01]])[:, None], 0.3)
    assert model.predict(np.tile(302.0 + shapes[:, None], (4, 8, 1))).tolist() == [0, 1] * 4


def test_a_probe_is_unsure_on_an_unlike_die_and_between_twins():
    rng, die = np.random.default_rng(0), partitioned_die()
    model = trained(die, rng)
    assert np.mean(model.predict_if_sure(probes(die, 64, rng)) == die.sms) > 0.9
    assert set(model.predict_if_sure(probes(partitioned_die(seed=1), 32, rng))) == {UNSURE}
    twins = AnyPagesClassifier.train(np.arange(2), probes(die, 200, rng)[[0, 0]])
    assert twins.predict_if_sure(probes(die, 32, rng)[:1]).tolist() == [UNSURE]


def test_a_saved_model_works_with_and_without_its_scatter():
    rng, die = np.random.default_rng(0), partitioned_die()
    saved, test = to_plain(trained(die, rng)), 1.01 * probes(die, 12, rng)
    for plain in (saved, {key: saved[key] for key in ("sms", "quarters", "unknown_cycles")}):
        assert AnyPagesClassifier.from_plain(plain).predict(test).tolist() == die.sms.tolist()


def test_answers_by_lines_are_those_of_each_shorter_probe():
    rng = np.random.default_rng(0)
    model = HistogramClassifier(np.arange(20), 200, rng.integers(9, size=(20, 5, 12)))
    probes = rng.integers(9, size=(70, 5, 12)).astype(float)
    alone = [model.predict(probes[:, :lines]) for lines in (1, 2, 5)]
    assert np.array_equal(model.predictions_by_lines(probes, (1, 2, 5)), alone)
    assert not np.array_equal(alone[0], alone[2])
