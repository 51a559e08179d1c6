"""The analysis on the shipped observations, against other measurements of those cards."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from l2atlas.models.cache.cache_model import CacheModel
from l2atlas.sizes import MIB
from tests.experiment_runs import analysed
from tests.project import ROOT

H100, H200 = "h100-35a14eba", "h200-bc804f47"


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    found = {}
    for die in (H100, H200):
        (saved,) = ROOT.glob(f"results/raw/shipped/{die}/default/sets.*")
        found[die] = analysed("sets", Path(shutil.copy(saved, tmp_path_factory.mktemp(die))))
    return {die: result.findings for die, result in found.items()}


@pytest.mark.parametrize(("die", "mib"), [(H100, 50), (H200, 58.75)])
def test_the_structure_fills_l2_and_the_hash_holds_on_other_pages(findings, die, mib):
    assert findings[die].model["rules"] == {
        "ways": 16,
        "policy": "lru",
        "dirty_ways": 7,
        "persisting_ways": 3,
        "fill_bytes": 64,
        "directory_ways": 7,
    }
    assert findings[die].value("l2_measured_bytes") == mib * MIB
    assert findings[die].value("set_hash_accuracy") == 1


@pytest.mark.parametrize("die", [H100, H200])
def test_the_model_predicts_every_trace_and_the_capacity_curve(findings, die):
    for row in findings[die].tables["traces"]:
        assert row["model"] >= max(0.995, row["fully_associative"], row["shuffled_sets"]), row
    assert findings[die].value("cache_model_capacity_error") < 0.03


def test_the_example_picks_the_share_that_was_fastest_on_that_card(findings):
    example = runpy.run_path(str(ROOT / "examples/evict_first_share.py"))
    microseconds = [16.0, 11.4, 11.3, 12.0, 12.6, 13.6, 14.4, 14.7, 16.1, 17.1, 18.0]
    model = CacheModel.from_plain(findings[H100].model)
    assert np.argmin(example["predicted_dram_shares"](model, 40 * MIB)) == np.argmin(microseconds)
