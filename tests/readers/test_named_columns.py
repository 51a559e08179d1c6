"""Other tools' files, in their shapes and with invented numbers, read with --columns."""

import numpy as np
import pandas as pd
import pytest

from l2atlas.errors import InputError
from l2atlas.readers.files import read_map, read_map_or_curve
from l2atlas.readers.options import ReadOptions
from tests.planted import partitioned_die
from tests.stored_maps import map_table

KIB = 2 ** np.arange(2, 20)
CYCLES = np.select([KIB <= 64, KIB <= 16384], [35.0, 260.0], 590.0)
LATENCY = partitioned_die(sms=4, slices=4).measure(lines=40, reps=2)[0]
MAP = map_table(LATENCY)


def rows(line):
    return "".join(line(kib, cycles) + "\n" for kib, cycles in zip(KIB, CYCLES, strict=True))


def gpu_benches(kib, cycles):
    return f"  1000000  1500 {kib:8} {cycles / 3:8.1f} {cycles:7.1f}"


def read(path, columns):
    return read_map_or_curve(path, ReadOptions.parse([columns]))


CURVES = {
    "gpu-benches": ("clock: 1500 1500 \n" + rows(gpu_benches) + "\n", "bytes=3:KiB,cycles=5"),
    "a clock line as wide as a row": (
        rows(gpu_benches).replace("\n", "\nclock: 900 900 1500 1500\n", 1),
        "bytes=3:KiB,cycles=5",
    ),
    "mt4g": (
        rows(lambda k, c: f"{k * 1024}" + f",{c - 1:.0f},{c + 1:.0f}" * int(8 + np.log2(k))),
        "bytes=1:B,cycles=2-",
    ),
    "progress lines": (
        "Card: x\n\nworking_set_KiB, cycles_per_load\n"
        + rows(lambda k, c: f"now timing {k} KiB, please wait, step 3\n{k}, {c}"),
        "bytes=working_set_kib",
    ),
    "progress lines with as many numbers": (
        rows(lambda k, c: f"step {k} of 40\n{k} {c}"),
        "bytes=1:KiB,cycles=2",
    ),
    "unknown names": ("n;x, y\n" + rows(lambda k, c: f"{k};{c:.0f},0"), "bytes=n:KiB,cycles=x, y"),
    "a quoted label first": (rows(lambda k, c: f'"a, b",{k},{c}'), "bytes=2:KiB,cycles=3"),
    "the header's unit": ("# a (KiB)\ty\n" + rows(lambda k, c: f"{k}\t{c}"), "bytes=1,cycles=2"),
    "KB that are KiB": (
        "size,cycles\n" + rows(lambda k, c: f"{k} KB,{c}"),
        "bytes=size:KiB",
    ),
    "K and M": (
        rows(lambda k, c: f"{k}K {c}" if k < 1024 else f"{k // 1024}M {c}"),
        "bytes=1:KiB,cycles=2",
    ),
    "a lone quote": (
        rows(lambda k, c: f"{k} {c}").replace("\n64 ", '\n"stride=128\n64 '),
        "bytes=1:KiB,cycles=2",
    ),
    "a time in the header": (
        "Region   Latency (ns)\n" + rows(lambda k, c: f"{k}   {c / 1.41}"),
        "bytes=Region:KiB,cycles=Latency (ns):ns@1410MHz",
    ),
    "spaces in numbers": (
        rows(lambda k, c: f"{k * 1024:_},{c}".replace("_", " ")),
        "bytes=1,cycles=2",
    ),
    "a log with labels": (
        "start\n" + rows(lambda k, c: f"size: {k} KB, step: 1, cycles: {c}, clock: 1.8 GHz"),
        "bytes=2:KiB,cycles=7",
    ),
    "the unit in the next word": (
        rows(lambda k, c: f"at {k} KiB: {c}" if k < 1024 else f"at {k / 1024} MiB: {c}"),
        "bytes=2:KiB,cycles=4",
    ),
    "elements": (rows(lambda k, c: f"{k * 256} {c}"), "bytes=1:4B,cycles=2"),
    "nanoseconds": (
        "KiB,ns\n" + rows(lambda k, c: f"{k},{c / 1.25} ns"),
        "cycles=ns:ns@1250MHz",
    ),
    "parquet": (pd.DataFrame({"a": CYCLES, "x": KIB}).to_parquet(), "bytes=x:KiB,cycles=1"),
}


def assert_is_the_curve(curve):
    np.testing.assert_array_equal(curve.sizes, KIB * 1024)
    np.testing.assert_allclose(curve.cycles, CYCLES)


@pytest.mark.parametrize("form", CURVES)
def test_named_columns_give_the_curve(saved, form):
    content, columns = CURVES[form]
    assert_is_the_curve(read(saved(content), columns))


@pytest.mark.parametrize("header", [False, list("vwxyz")])
def test_numbered_columns_give_the_map(saved, header):
    path = saved(MAP.to_csv(index=False, header=header))
    with pytest.raises(InputError, match="as in --columns"):
        read_map(path)
    found = read(path, "sm=1,address=2,op=3,rep=4,cycles=5")
    for op, grid in LATENCY.cycles.items():
        np.testing.assert_allclose(found.cycles[op], grid, atol=1e-4)


def test_skipped_lines_are_counted(saved, capsys):
    read(saved(CURVES["progress lines"][0] + "\n# done\n"), "bytes=1,cycles=2")
    assert "skipped 17 other lines, from line 6 on" in capsys.readouterr().err


def test_a_range_of_columns_holds_the_lines_of_a_map(saved):
    loads = LATENCY.cycles["load"][0]
    found = read(saved(pd.DataFrame(loads).to_csv(header=False)), "sm=1,cycles=2-")
    np.testing.assert_allclose(found.cycles["load"][0], loads)
    assert not found.one_line_per_slice


def test_a_table_of_slices_needs_no_option(saved):
    die = partitioned_die(sms=4, slices=12)
    parts = [
        pd.DataFrame(grid).add_prefix("slice_").assign(op=op) for op, grid in die.cycles.items()
    ]
    found = read_map(saved(pd.concat(parts).to_csv(index_label="sm")))
    assert found.one_line_per_slice
    np.testing.assert_allclose(found.cycles["atomic"][0], die.cycles["atomic"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("3,5", "not of the form"),
        ("size=3", "'size' is none of"),
        ("bytes=3:KB,cycles=5", "KB and MB are ambiguous"),
        ("bytes=3:KiB,cycles=4:ns", "with the SM clock"),
        ("bytes=3:KiB,cycles=9", "no single column '9' among 5"),
        ("bytes=0,cycles=5", "no single column '0'"),
        ("bytes=size,cycles=5", "no single column 'size'"),
        ("bytes=3,cycles=5", "Name the unit"),
        ("bytes=3,cycles=3", "two roles"),
        ("bytes=3,bytes=4", "given twice"),
        ("Bytes=3,bytes=4", "given twice"),
        ("bytes=3-,cycles=1", "only cycles can have a range"),
        ("bytes=3,sm=1", "a map has no bytes"),
        ("bytes=3:KiB,cycles=1", "wrong unit"),
        ("bytes=3:KiB", "no column `cycles`"),
    ],
)
def test_a_wrong_option_is_explained(saved, columns, message):
    with pytest.raises(InputError, match=message):
        read(saved(rows(gpu_benches)), columns)


def test_a_damaged_row_is_not_skipped(saved):
    with pytest.raises(InputError, match=r"row 19.*'n/a' is not a number"):
        read(saved(rows(lambda k, c: f"{k},{c}") + "1048576,n/a\n"), "bytes=1:KiB,cycles=2")
    with pytest.raises(InputError, match=r"row 1.*'n/a' is not a number"):
        read(saved("2,n/a\n" + rows(lambda k, c: f"{k},{c}")), "bytes=1:KiB,cycles=2")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", ["gpu-benches", "mt4g", "a quoted label first", "parquet"])
def test_damage_is_read_or_refused_and_never_crashes(saved, form):
    content, columns = CURVES[form]
    rng, refused = np.random.default_rng(0), 0
    for _ in range(12):
        damaged = bytearray(content.encode() if isinstance(content, str) else content)
        for position in rng.integers(len(damaged), size=3):
            damaged[position] = rng.choice([*b'\n\r",;. e-#', rng.integers(256)])
        try:
            read_map_or_curve(saved(bytes(damaged)), ReadOptions.parse([columns]))
        except InputError:
            refused += 1
    assert refused > 0
