"""The analysis on a whole observation of an H100, against other measurements of that card."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from l2atlas.models.cache.cache_model import CacheModel
from l2atlas.sizes import MIB
from tests.experiment_runs import analysed
from tests.project import ROOT


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("h100")
    saved = [Path(__file__).with_name(f"h100_{name}.parquet") for name in ("sets", "capacity")]
    return analysed("sets", *(Path(shutil.copy(path, folder)) for path in saved)).findings


def test_the_structure_fills_l2_and_the_hash_holds_on_other_pages(findings):
    assert findings.model["rules"] == {
        "ways": 16,
        "policy": "lru",
        "dirty_ways": 7,
        "persisting_ways": 3,
        "fill_bytes": 64,
    }
    assert findings.value("l2_measured_bytes") == 50 * MIB
    assert findings.value("set_hash_accuracy") == 1


def test_the_model_beats_its_rivals_and_only_strided_traces_defeat_it(findings):
    for row in findings.tables["traces"]:
        assert row["model"] >= max(row["fully_associative"], row["shuffled_sets"]), row
        assert row["model"] > 0.999 or row["trace"] == "strided", row


def test_the_example_picks_the_share_that_was_fastest_on_that_card(findings):
    example = runpy.run_path(str(ROOT / "examples/evict_first_share.py"))
    microseconds = [15.1, 11.6, 11.3, 11.9, 12.4, 13.5, 14.4, 15.3, 16.1, 17.1, 18.0]
    from_dram = example["predicted_dram_shares"](CacheModel.from_plain(findings.model), 40 * MIB)
    assert np.argmin(from_dram) == np.argmin(microseconds)


@pytest.mark.xfail(strict=True, reason="the model lacks whatever loses copies on strided traces")
def test_the_model_meets_its_target_over_all_traces(findings):
    assert findings.value("cache_model_accuracy") > 0.995
