import json

import pytest

from l2atlas.experiments.findings import MEASURED_HERE, Result
from l2atlas.experiments.hierarchy.fleet import combine
from l2atlas.report.figures import write_overview
from tests.experiment_runs import reloaded
from tests.planted_hierarchy import analyse_columns, planted_columns


@pytest.fixture
def results(tmp_path):
    saved = []
    for name, changes in {"split": {}, "whole": {"far_extra": 0, "l1_policy": "random"}}.items():
        findings = analyse_columns(planted_columns(**changes))
        result = Result("hierarchy", name, "default", MEASURED_HERE, findings, {"model": name})
        saved.append(reloaded(result, tmp_path))
    return saved


def test_dies_share_a_row_only_where_they_agree(results):
    table = combine(results, {}).tables["answers"]
    l1, l2 = (
        [row for row in table if f"{cache} evict?" in row["question"]] for cache in ("L1", "L2")
    )
    assert [row["dies"] for row in l1] == [result.label for result in results]
    assert l1[1]["answer"] == "a random line"
    assert [row["dies"] for row in l2] == [f"{results[0].label} and 1 more"]


def test_unlike_dies_share_one_page(results, tmp_path):
    write_overview("hierarchy", results, tmp_path)
    assert list(json.loads((tmp_path / "captions.json").read_text())) == ["answers"]
    assert (tmp_path / "answers.pdf").read_bytes().count(b"/Type /Page ") == 1
