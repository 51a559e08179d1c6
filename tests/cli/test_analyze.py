import json
import re
from pathlib import Path

import pytest

from l2atlas.errors import InputError
from tests.cli.in_process import l2atlas
from tests.planted import partitioned_die
from tests.stored_maps import map_table, save_map


def analyze(text, *flags):
    return l2atlas("analyze", "-", *flags, stdin=text).stdout


def test_a_map_with_and_without_atomics():
    table = map_table(partitioned_die(sms=12, slices=6).measure(lines=128)[0])
    both = json.loads(analyze(table.to_csv(sep=";", decimal=","), "--json"))
    assert (both["slices"], both["slices_status"], both["partitions"]) == (6, "resolved", [6, 6])
    loads = table.query("op == 'load'").drop(columns="op").to_csv()
    assert "6, lower bound" in analyze(loads)

    fewer_atomics = table.query("op == 'load' or rep == 0").to_csv()
    assert "6, unconfirmed" in analyze(fewer_atomics)


def test_a_curve():
    sizes = [round(2 ** (step / 4)) for step in range(60, 112)]
    text = "".join(f"{size},{200 if size <= 2**22 else 500}\n" for size in sizes)
    near, far = json.loads(analyze(f"bytes,cycles\n{text}", "--json"))["plateaus"]
    assert (near, far["cycles"]) == ({"cycles": 200, "up_to_bytes": 2**22}, 500)


@pytest.mark.parametrize(
    ("name", "levels", "first_knee_mib"),
    [
        ("curve-zoom-noisy-foot.txt", [281, 366], 14.4),
        ("curve-coarse-far-level.csv", [37, 268, 571, 814], 0.141),
        ("curve-dense-shoulder.csv", [240, 616], 30.1),
        ("curve-creep-before-knee.csv", [400, 795], 192),
    ],
)
def test_curves_in_the_shapes_of_published_ones(name, levels, first_knee_mib):
    path = Path(__file__).parent / "curves" / name
    found = json.loads(l2atlas("analyze", path, "--columns", "bytes=1,cycles=2-", "--json").stdout)
    assert [plateau["cycles"] for plateau in found["plateaus"]] == pytest.approx(levels, rel=0.005)
    assert found["knees"][0]["after_bytes"] / 2**20 == pytest.approx(first_knee_mib, rel=0.004)


def test_a_knee_that_rests_on_one_size_is_a_warning():
    text = "".join(f"{2**n},{200 if n < 25 else 500}\n" for n in range(16, 26))
    printed = l2atlas("analyze", "-", stdin=f"bytes,cycles\n{text}").output
    assert "may be a spike" in printed


def test_bad_input_is_one_line(project):
    (project.folder / "my file.csv").write_text("sm,address,cycles\n0,0,300\n")
    assert project.l2atlas("analyze", "my file.csv", fails=True).stdout.count("\n") == 1


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file_is_named(name, tmp_path):
    with pytest.raises(InputError, match=f"^{re.escape(str(tmp_path / name))}: "):
        l2atlas("analyze", tmp_path / name)


def test_standard_input_with_named_columns_and_a_series():
    levels = {"a": (100, 400), "b": (200, 500)}
    text = "".join(f"{g} {2**n} {two[n > 8]}\n" for g, two in levels.items() for n in range(16))
    options = ["--columns", "bytes=2:KiB,cycles=3", "--where", "1=b", "--json"]
    printed = l2atlas("analyze", "-", *options, stdin=text).stdout
    assert json.loads(printed)["plateaus"][0] == {"cycles": 200, "up_to_bytes": 2**18}


def test_an_observation_on_standard_input(tmp_path):
    content = save_map(tmp_path, partitioned_die(12, 6), 0).read_bytes()
    assert "6, resolved" in l2atlas("analyze", "-", stdin=content).stdout
