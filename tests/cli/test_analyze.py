import json

from tests.planted import partitioned_die
from tests.stored_maps import map_table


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
    assert "6, resolved" in analyze(project, fewer_atomics)


def test_a_curve(project):
    sizes = [round(2 ** (step / 4)) for step in range(60, 112)]
    text = "".join(f"{size},{200 if size <= 2**22 else 500}\n" for size in sizes)
    near, far = json.loads(analyze(project, f"bytes,cycles\n{text}", "--json"))["plateaus"]
    assert (near, far["cycles"]) == ({"cycles": 200, "up_to_bytes": 2**22}, 500)


def test_bad_input_is_one_line(project):
    assert analyze(project, "sm,address,cycles\n0,0,300\n", fails=True).count("\n") == 1
    for path in ("absent.csv", "config"):
        assert project.l2atlas("analyze", path, fails=True).stdout.startswith(
            f"l2atlas: error: {path}: "
        )
