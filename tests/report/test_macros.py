import pytest

from l2atlas.errors import AtlasError
from l2atlas.experiments.findings import Findings, Quantity, Result
from l2atlas.report.summary import write_summary


def result(experiment, device, quantity, value, run="default"):
    findings = Findings([Quantity(quantity, "R2", value)])
    return Result(experiment, device, run, "shipped", findings, {"model": "S1"})


def test_a_short_macro_names_the_die_whose_figure_it_is(tmp_path):
    values = {"s1-a": None, "s1-b": 0.5, "s1-c": 0.7}
    dies = [result("map", die, "r2_additive", r2, "my_run") for die, r2 in values.items()]
    write_summary(dies, tmp_path)
    lines = (tmp_path / "macros.tex").read_text().splitlines()
    assert [line for line in lines if "RTwoAdditive" in line] == [
        r"\newcommand{\atlasRTwoAdditive}{0.500} % s1-b/my_run, shipped",
        r"\newcommand{\atlasRTwoAdditiveDie}{s1-b/my\_run}",
    ]


@pytest.mark.parametrize("second", ["r2_additive", "r_2_additive"])
def test_two_experiments_cannot_define_one_quantity(second, tmp_path):
    results = [result("map", "s1-a", "r2_additive", 0.5), result("topology", "s1-b", second, 0.6)]
    with pytest.raises(AtlasError, match=f"`r2_additive` of map and `{second}` of topology"):
        write_summary(results, tmp_path)
    assert not list(tmp_path.iterdir())
