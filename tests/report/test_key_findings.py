"""The findings cover every die, and what counts as a gain follows the data."""

from dataclasses import replace

import pytest
from jinja2 import meta

from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Findings, Quantity, Result
from l2atlas.report.groups import die_groups
from l2atlas.report.key_findings import key_findings, speedups
from l2atlas.report.rendering import TEMPLATES, wording_of
from l2atlas.report.summary import write_summary


def die(device, experiment, unit, origin=SHIPPED, **values):
    quantities = [
        Quantity(name, unit, *(value if isinstance(value, tuple) else [value]))
        for name, value in values.items()
    ]
    return Result(
        experiment, device, "default", origin, Findings(quantities), {"model": device[:2]}
    )


def identified(device, accuracy, origin=SHIPPED, **more):
    return die(device, "sm_identity", "fraction", origin, sm_accuracy_other_pages=accuracy, **more)


def said(*results):
    return [(" ".join(f.sentences), f.dies.count) for f in key_findings(die_groups(results))]


def outcomes(*results):
    return [(speedup.outcome, str(speedup.speed)) for speedup in speedups(die_groups(results))]


def test_a_finding_covers_the_bad_die_too():
    ((text, dies),) = said(identified("s1-a", 1), identified("s2-b", 0.65, sm_wrong_if_sure=0.004))
    assert "65% to 100% of the time, depending on the die." in text
    assert "a wrong SM for 0.4% of the probes" in text
    assert dies == 2


def test_a_sentence_is_left_out_until_its_quantities_are_measured():
    assert said(identified("s1-a", None)) == said() == []
    ((text, _),) = said(identified("s1-a", 1, sm_wrong_if_sure=float("nan")))
    assert text.endswith("100% of the time. That is on memory that it was not trained on.")


def test_each_of_the_users_models_speaks_alone_unless_it_was_disturbed():
    shipped = identified("s1-a", 1)
    users = [identified("s1-b", 0.5, MEASURED_HERE), identified("s2-c", 0.7, MEASURED_HERE)]
    assert said(shipped, *users) == said(users[0]) + said(users[1])
    assert said(shipped, replace(users[0], disturbed="busy")) == said(shipped)


def test_the_short_list_has_one_heading_for_each_of_the_users_models(tmp_path):
    results = [identified(device, 1, MEASURED_HERE) for device in ("s1-a", "s2-b")]
    results += [
        die(result.device, "locality", "ratio", MEASURED_HERE, locality_lookup_speedup=1.2)
        for result in results
    ]
    write_summary(results, tmp_path)
    text = (tmp_path / "findings.md").read_text()
    assert (text.count("On your"), text.count("\n- ")) == (2, 4)


@pytest.mark.parametrize(
    ("speeds", "expected"),
    [
        ([1.15, 1.2], ("gain", "1.15x to 1.20x")),
        ([1.15, (1.15, 0.98, 1.3)], ("no gain", "1.15x")),
        ([0.998, 1.011], ("no gain", "1.00x to 1.01x")),
        ([1.5, 0.9], ("loss", "0.90x to 1.50x")),
    ],
)
def test_a_gain_is_one_on_every_die(speeds, expected):
    dies = [
        die(f"s1-{number}", "locality", "ratio", locality_lookup_speedup=speed)
        for number, speed in enumerate(speeds)
    ]
    assert outcomes(*dies) == [expected]


@pytest.mark.parametrize(
    ("queue", "expected"), [(0.4, ("loss", "0.75x")), (-0.5, ("gain", "1.25x"))]
)
def test_a_saving_stands_against_the_better_of_the_queue_and_the_equal_split(queue, expected):
    timed = die("s1-a", "makespan", "fraction", makespan_cut_weighted=0.2, makespan_cut_queue=queue)
    assert outcomes(timed) == [expected]


def test_every_sentence_names_known_quantities_and_can_be_filled(tmp_path):
    entries = wording_of("findings")
    sentences = [text for entry in entries["findings"] for text in entry["says"]]
    sentences += [text for entry in entries["speedups"] for text in entry["when"]]
    names = {
        name for text in sentences for name in meta.find_undeclared_variables(TEMPLATES.parse(text))
    }
    names |= {
        e[key] for e in entries["speedups"] for key in ("speedup", "saving", "rival") if key in e
    }
    assert names - set(wording_of("quantities")) == {"published", "band", "batch"}

    everything = die("s1-a", "map", "", **dict.fromkeys(wording_of("quantities"), 0.5))
    groups = die_groups([everything])
    filled = [
        text for found in (*key_findings(groups), *speedups(groups)) for text in found.sentences
    ]
    assert len(filled) == len(sentences)
    write_summary([everything], tmp_path)
    assert len((tmp_path / "findings.md").read_text().split()) <= 230


def test_nothing_is_said_without_data(tmp_path):
    write_summary([], tmp_path)
    assert "There are no findings" in (tmp_path / "findings.md").read_text()
