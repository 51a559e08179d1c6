"""`l2atlas.load` gives back what the workflow wrote."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import l2atlas
from l2atlas.errors import InputError
from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Findings
from tests.report.small_results import LOADS, die, written


def test_the_frames_hold_what_was_written(tmp_path):
    atlas = written(tmp_path, die("s1-z", MEASURED_HERE), die("s1-a", SHIPPED))
    assert atlas.devices == ["s1-z", "s1-a"]
    values = atlas.summary.set_index(["device", "quantity"])["value"]
    assert values["s1-z", "slices"] == 3
    assert np.isnan(values["s1-z", "load_mean"])
    assert set(atlas.claims["verdict"]) == {"not tested"}
    assert list(atlas.table("map", "fits")["note"]) == ["=SUM(A1)"] * 2
    assert list(atlas.table("map", "lines")["device"]) == ["s1-z", "s1-a"]

    latency = atlas.latency("s1-a")
    np.testing.assert_array_equal(latency, np.array(LOADS, float))
    assert latency.loc[4, 2] == 300
    assert atlas.latency("s1-a", op="atomic").loc[0, 0] == 400


@pytest.mark.parametrize("run", ["007", "NA", "1e3", "None"])
def test_a_run_keeps_its_name(tmp_path, run):
    atlas = written(tmp_path, die("s1-a", MEASURED_HERE, run))
    assert set(atlas.summary["run"]) == {run}
    assert atlas.latency("s1-a").shape == (2, 3)


def test_a_die_that_was_since_excluded_is_gone(tmp_path):
    written(tmp_path, die("s1-a", SHIPPED), die("s1-b", SHIPPED))
    atlas = written(tmp_path, die("s1-a", SHIPPED))
    assert list(atlas.table("map", "lines")["device"]) == atlas.devices == ["s1-a"]


def test_a_wrong_name_gets_the_right_ones(tmp_path):
    failed = replace(die("s1-c", SHIPPED), findings=Findings(), unsupported="noise", failed=True)
    atlas = written(tmp_path, die("s1-a", SHIPPED, "one"), die("s1-a", SHIPPED, "two"), failed)
    for call, message in [
        (lambda: l2atlas.load(tmp_path / "tables"), "holds no tables"),
        (lambda: atlas.latency("s1-b"), "s1-a, s1-c"),
        (lambda: atlas.latency("s1-a"), "one, two"),
        (lambda: atlas.latency("s1-a", "store", run="one"), "atomic, load"),
        (lambda: atlas.latency("s1-c"), "analysis failed: noise"),
        (lambda: atlas.table("maps", "fits"), "there is map"),
        (lambda: atlas.table("map", "fit"), "fits, lines"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_the_package_imports_without_pandas():
    code = "import sys, l2atlas; l2atlas.load; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=l2atlas.__path__[0] + "/..", check=True)
