import json

from tests.cli.in_process import l2atlas
from tests.planted import partitioned_die
from tests.stored_maps import map_table, save_map


def analyze(project, text, *flags, **options):
    (project.folder / "my file.csv").write_text(text)
    return project.l2atlas("analyze", "my file.csv", *flags, **options).stdout


def test_a_map_with_and_without_atomics(project):
    table = map_table(partitioned_die(sms=12, slices=6).measure(lines=128)[0])
    both = json.loads(analyze(project, table.to_csv(sep=";", decimal=","), "--json"))
    assert (both["slices"], both["slices_status"], both["partitions"]) == (6, "resolved", [6, 6])
    loads = table.query("op == 'load'").drop(columns="op").to_csv()
    assert "6, lower bound" in analyze(project, loads)

    fewer_atomics = table.query("op == 'load' or rep == 0").to_csv()
    assert "6, unconfirmed" in analyze(project, fewer_atomics)


def test_a_curve(project):
    sizes = [round(2 ** (step / 4)) for step in range(60, 112)]
    text = "".join(f"{size},{200 if size <= 2**22 else 500}\n" for size in sizes)
    near, far = json.loads(analyze(project, f"bytes,cycles\n{text}", "--json"))["plateaus"]
    assert (near, far["cycles"]) == ({"cycles": 200, "up_to_bytes": 2**22}, 500)


def test_a_knee_that_rests_on_one_size_is_a_warning():
    text = "".join(f"{2**n},{200 if n < 25 else 500}\n" for n in range(16, 26))
    printed = l2atlas("analyze", "-", stdin=f"bytes,cycles\n{text}").output
    assert "may be a spike" in printed


def test_bad_input_is_one_line(project):
    assert analyze(project, "sm,address,cycles\n0,0,300\n", fails=True).count("\n") == 1
    for path in ("absent.csv", "config"):
        assert project.l2atlas("analyze", path, fails=True).stdout.startswith(
            f"l2atlas: error: {path}: "
        )


def test_standard_input_with_named_columns_and_a_series():
    levels = {"a": (100, 400), "b": (200, 500)}
    text = "".join(f"{g} {2**n} {two[n > 8]}\n" for g, two in levels.items() for n in range(16))
    options = ["--columns", "bytes=2:KiB,cycles=3", "--where", "1=b", "--json"]
    printed = l2atlas("analyze", "-", *options, stdin=text).stdout
    assert json.loads(printed)["plateaus"][0] == {"cycles": 200, "up_to_bytes": 2**18}


def test_an_observation_on_standard_input(tmp_path):
    content = save_map(tmp_path, partitioned_die(12, 6), 0).read_bytes()
    assert "6, resolved" in l2atlas("analyze", "-", stdin=content).stdout
