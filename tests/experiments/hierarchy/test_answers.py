"""Each question, on planted rows for both of its answers and with each control broken."""

import numpy as np
import pytest

from l2atlas.arrays import select_rows
from l2atlas.experiments.hierarchy.questions.stalls import find_steps
from tests.planted_hierarchy import CAPACITY_LINES, SMS, analyse_columns, planted_columns

pytestmark = pytest.mark.filterwarnings("error")


def answers(columns):
    return {row["id"]: row["answer"] for row in analyse_columns(columns).exports["answers"]}


def rows_of(columns, test, case):
    return (columns["test"] == test) & (columns["case"] == case)


@pytest.mark.parametrize(
    ("question", "knob", "expected"),
    [
        ("shared_latency", "shared", {20: "yes", 36: "no, equal", 50: "no, slower"}),
        ("shared_throughput", "l1_cycles_per_warp", {2: "yes", 1: "no, equal", 0.5: "no, slower"}),
        ("fill_l1", "l1_fill", {16: "16 B", 32: "32 B", 128: "128 B", 512: "inconclusive"}),
        ("fill_l2", "l2_fill", {32: "32 B", 64: "64 B", 256: "256 B"}),
        ("overlap_l1", "joins", {True: "no", False: "yes"}),
        ("overlap_l2", "joins", {True: "no", False: "yes"}),
        ("store_writes_through", "writes_through", {True: "yes", False: "no"}),
        ("store_allocates_l1", "allocates_l1", {True: "yes", False: "no"}),
        ("store_allocates_l2", "allocates_l2", {True: "yes", False: "no"}),
        ("partial_store_fetches", "partial_store_fetches", {True: "yes", False: "no"}),
        ("l1_outlives_l2", "l1_outlives_l2", {True: "yes", False: "no"}),
        ("eviction_l1", "l1_policy", {"lru": "the least recently", "fifo": "the first line in"}),
        ("eviction_l1", "l1_policy", {"random": "a random line", "newest": "the newest line"}),
        ("eviction_l2", "l2_policy", {"lru": "the least recently", "random": "a random line"}),
        ("spread", "lines_per_cycle", {4: "yes", 32: "no"}),
        ("row_sum", "step_blocks", {SMS: "yes", None: "no", 7: "no"}),
    ],
)
def test_the_planted_answer_is_found(question, knob, expected):
    for planted, answer in expected.items():
        assert answers(planted_columns(**{knob: planted}))[question].startswith(answer), planted


@pytest.mark.parametrize(
    ("question", "test", "control", "reads_like"),
    [
        ("ladder", "reference", "cold", "l2"),
        ("shared_latency", "chain", "read_only", "texture"),
        ("shared_throughput", "throughput", "conflict", "shared"),
        ("fill_l1", "fill_l1", "whole_line", "one_word"),
        ("fill_l2", "fill_l2", "whole_line", "one_word"),
        ("overlap_l1", "overlap_l1", "other_line", "same_sector"),
        ("overlap_l2", "overlap_l2", "other_line", "same_sector"),
        ("store_writes_through", "visibility", "withheld", "fenced"),
        ("store_writes_through", "visibility", "fenced", "withheld"),
        ("store_allocates_l1", "store_l1", "nothing", "load"),
        ("store_allocates_l2", "store_l2", "nothing", "load"),
        ("partial_store_fetches", "store_l2", "atomic_neighbour", "nothing"),
        ("l1_outlives_l2", "inclusion", "evicted_l2", "kept_l2"),
        ("l1_outlives_l2", "inclusion", "kept_l1", "bypassed_l1"),
        ("eviction_l1", "walk_l1", "random", "cyclic"),
        ("eviction_l2", "walk_l2", "random", "cyclic"),
        ("spread", "spread_busy", "one_line", "one_bank"),
        ("row_sum", "sums", "columns", "rows"),
    ],
)
def test_a_failed_control_makes_the_answer_inconclusive(question, test, control, reads_like):
    columns = planted_columns()
    assert answers(columns)[question] != "inconclusive"
    values = columns["value"]
    values[rows_of(columns, test, control)] = values[rows_of(columns, test, reads_like)]
    assert answers(columns)[question] == "inconclusive"


def test_the_ladder_is_free_of_the_timer_and_in_nanoseconds():
    found = analyse_columns(planted_columns(near=230, far_extra=180, dram_extra=300))
    planted = {"l1": 36, "l2_near": 230, "l2_far_hit": 410, "dram_near": 530, "dram": 620}
    for level, cycles in planted.items():
        assert found.value(f"hierarchy_{level}_latency") == pytest.approx(cycles, abs=0.5)
    cycles, ns = found.tables["ladder"]
    assert (cycles["L1"], ns["L1"]) == (36, 24)  # At the planted 1500 MHz.
    assert found.value("hierarchy_l2_capacity_bytes") == pytest.approx(128 * CAPACITY_LINES, 0.03)


def test_a_die_of_one_partition_has_no_far_rung():
    found = analyse_columns(planted_columns(far_extra=0))
    assert "Far L2" not in found.tables["ladder"][0]
    assert np.isnan(found.value("hierarchy_l2_far_plateau_latency"))
    assert found.value("hierarchy_inconclusive") == 0


def test_atomics_that_are_slow_on_every_line_make_no_line_far():
    columns = planted_columns(far_extra=0)
    columns["value"][rows_of(columns, "reference", "atomic")] *= 2
    assert "inconclusive" not in answers(columns).values()


@pytest.mark.parametrize("found_in", ["cold", "l2"])
def test_a_far_line_that_was_not_at_its_home_is_no_far_hit(found_in):
    columns = planted_columns()
    values = columns["value"]
    values[rows_of(columns, "reference", "home")] = values[rows_of(columns, "reference", found_in)]
    assert np.isnan(analyse_columns(columns).value("hierarchy_l2_far_hit_latency"))


def test_without_its_own_control_the_hot_set_cannot_tell_lru_from_fifo():
    columns = planted_columns()
    values = columns["value"]
    values[rows_of(columns, "walk_l1", "hot_set")] = 500  # Half of all loads hit, at every size.
    assert answers(columns)["eviction_l1"] == "the oldest line, like LRU or FIFO"


def test_a_cycle_that_still_hits_just_past_the_capacity_is_not_called_plain_lru():
    columns = planted_columns()
    assert answers(columns)["eviction_l1"].endswith("like LRU")
    just_past = rows_of(columns, "walk_l1", "cyclic") & (
        abs(columns["setting"] / (128 * CAPACITY_LINES) - 1.1) < 0.1
    )
    columns["value"][just_past] = 500
    assert answers(columns)["eviction_l1"].endswith("like LRU, but with a soft edge")


def test_a_split_vote_is_inconclusive():
    columns = planted_columns()
    columns["value"][rows_of(columns, "visibility", "plain") & (columns["index"] % 3 == 0)] = 0
    assert answers(columns)["store_writes_through"] == "inconclusive"


def test_stores_that_no_other_sm_watched_are_inconclusive():
    columns = planted_columns()
    unwatched = select_rows(columns, columns["test"] != "visibility")
    assert answers(unwatched)["store_writes_through"] == "inconclusive"


def test_offsets_too_sparse_to_pin_the_fill_down_are_inconclusive():
    columns = planted_columns(l2_fill=64)
    skipped = (columns["test"] == "fill_l2") & np.isin(columns["setting"], (32, 64, 96))
    assert answers(select_rows(columns, ~skipped))["fill_l2"] == "inconclusive"


def test_noise_answers_nothing_about_hits():
    columns = planted_columns()
    scripted = np.isin(columns["test"], ["chain", "clock"], invert=True) & ~np.char.startswith(
        columns["test"], "spread"
    )
    scripted &= ~np.isin(columns["test"], ["throughput", "visibility", "sums"])
    columns["value"][scripted] = np.random.default_rng(5).integers(200, 300, scripted.sum())
    found = answers(columns)
    asked = ("ladder", "fill", "overlap", "store_allocates", "partial", "l1_outlives", "eviction")
    assert {answer for name, answer in found.items() if name.startswith(asked)} == {"inconclusive"}


def test_an_interrupted_window_is_left_out():
    columns = planted_columns()
    for test, case in (("chain", "l1"), ("reference", "cold"), ("reference", "l2_chain")):
        columns["value"][np.flatnonzero(rows_of(columns, test, case))[1]] = 65535
    found = analyse_columns(columns)
    assert found.value("hierarchy_l1_latency") == 36
    assert found.value("hierarchy_l2_near_latency") == pytest.approx(210, abs=0.5)
    assert found.value("hierarchy_dram_latency") == pytest.approx(545, abs=1)


def test_one_slow_launch_is_no_step():
    times = np.r_[np.full(10, 100.0), np.full(10, 200.0)]
    times[4] = 500
    assert find_steps(np.arange(1, 21), times) == [10]


def test_repeats_are_pooled():
    l1 = analyse_columns(planted_columns(l1=34), planted_columns(l1=38)).quantity(
        "hierarchy_l1_latency"
    )
    assert l1.low < l1.value == 36 < l1.high


def test_a_missing_test_fails_the_analysis():
    columns = planted_columns()
    with pytest.raises(LookupError):
        analyse_columns(select_rows(columns, columns["test"] != "store_l2"))
