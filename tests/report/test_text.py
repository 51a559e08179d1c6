"""Numbers are rounded honestly, and users' text stays text."""

import csv

import pytest

from l2atlas.experiments.findings import Findings, Quantity, Result
from l2atlas.report.numbers import format_estimate, format_range, format_value
from l2atlas.report.overview import MAX_DIE_COLUMNS, headline_grid, quantity_grid
from l2atlas.report.rendering import TEMPLATES
from l2atlas.report.tables import write_csv


def die(device, origin, *quantities):
    return Result("map", device, "default", origin, Findings(list(quantities)), {"model": "S1"})


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (281.5595, "cycles", "281.6"),
        (0.003426, "cycles", "0.00343"),
        (0.99996, "r", "0.99996"),
        (0.999996, "r", "0.999996"),
        (0.99996, "fraction", "99.996%"),
        (0.00004, "fraction", "0.004%"),
        (55.41, "ratio", "55.41x"),
        (0.99384, "ratio", "0.994x"),
        (0.125, "fraction", "12.5%"),
        (0.9998, "fraction", "99.98%"),
        (0.0002, "fraction", "0.02%"),
        (24 * 2**20, "bytes", "24 MiB"),
        (128, "bytes", "128 B"),
    ],
)
def test_values(value, unit, text):
    assert format_value(value, unit) == text


@pytest.mark.parametrize(
    ("values", "unit", "text"),
    [
        ([0.99996], "r", "0.99996"),
        ([-0.0365, 0.12], "R2", "-0.036 to 0.120"),
        ([0.0003, 0.995], "fraction", "0.03% to 99.5%"),
        ([0.9997, 0.874], "fraction", "87% to 99.97%"),
        ([245.1, 245.4], "cycles", "245 cycles"),
        ([5031, 11759], "count", "5,031 to 11,759"),
        ([28.11 * 2**20, 29 * 2**20], "bytes", "28.1 to 29 MiB"),
        ([128, 2**20], "bytes", "128 B to 1 MiB"),
        ([0.0049, 0.012], "s", "4.9 to 12 ms"),
        ([0, 1], "boolean", "no or yes"),
    ],
)
def test_ranges(values, unit, text):
    assert format_range(values, unit) == text


def test_a_lower_bound_says_so_everywhere():
    slices = Quantity("slices", "count", 93, 93, None)
    assert format_estimate(slices) == "at least 93"
    assert headline_grid([die("s1-a", "shipped", slices)])[1][1] == "at least 93"


def test_headlines_keep_the_users_dies_apart():
    counts = [("s1-a", "measured here", 8), ("s1-b", "shipped", 10), ("s1-c", "shipped", 12)]
    results = [die(name, origin, Quantity("slices", "count", n)) for name, origin, n in counts]
    header, row = headline_grid(results)
    assert header[1:] == ["S1, measured here (1 die)", "S1, shipped (2 dies)"]
    assert row[1:] == ["8", "10 to 12"]


def test_a_headline_of_fewer_dies_than_its_column_says_so():
    slices, size = Quantity("slices", "count", 8), Quantity("near_capacity_bytes", "bytes", 128)
    results = [die("s1-a", "shipped", slices, size), die("s1-b", "shipped", slices)]
    assert [row[1] for row in headline_grid(results)[1:]] == ["8", "128 B (1 die)"]


def test_dies_beyond_the_last_column_are_counted():
    slices = Quantity("slices", "count", 8)
    results = [die(f"s1-{number}", "shipped", slices) for number in range(MAX_DIE_COLUMNS + 2)]
    assert quantity_grid(results)[0][-1] == "and 2 more in summary.csv"


def test_latex_is_escaped():
    assert (
        TEMPLATES.filters["latex"](r"\input{a_b} 5% & $")
        == r"\textbackslash{}input\{a\_b\} 5\% \& \$"
    )


def test_only_code_is_marked_up():
    assert TEMPLATES.filters["prose"]("Run `a <b>` & <i>") == (
        "Run <code>a &lt;b&gt;</code> &amp; &lt;i&gt;"
    )


def test_csv_holds_no_formula(tmp_path):
    write_csv(tmp_path / "t.csv", [{"text": '=1+1,"x"', "number": -0.5}])
    with (tmp_path / "t.csv").open() as file:
        assert list(csv.DictReader(file)) == [{"text": '\'=1+1,"x"', "number": "-0.5"}]
