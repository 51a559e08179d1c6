"""Each way of saving a table gives the clean file's result, or a message with the cause and row."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from l2atlas.errors import InputError
from l2atlas.readers import tables
from l2atlas.readers.files import read_map, read_map_or_curve
from tests.planted import partitioned_die
from tests.stored_maps import map_table, save_map

DIE = partitioned_die(sms=4, slices=4, sm_ids=[0, 1, 6, 7])
LATENCY = DIE.measure(lines=40, reps=2)[0]
TABLE = map_table(LATENCY).round(3)  # Three decimals look like a group of thousands.
CLEAN = TABLE.to_csv(index=False)


def as_csv(table=TABLE, **options):
    return table.to_csv(index=False, **options)


def spelled(column, spell, **options):
    return as_csv(TABLE.assign(**{column: TABLE[column].map(spell)}), **options)


def with_row(row, text):
    lines = CLEAN.splitlines()
    lines[row - 1] = text
    return "\n".join(lines)


FORMS = {
    "clean": CLEAN,
    "tabs": as_csv(sep="\t"),
    "aligned with spaces": TABLE.to_string(index=False),
    "semicolons and decimal commas": as_csv(sep=";", decimal=",", float_format="%.3f"),
    "quoted decimal commas": as_csv(decimal=",", quoting=1),
    "bom and crlf": "\ufeff" + as_csv(lineterminator="\r\n"),
    "utf-16": as_csv(sep="\t").encode("utf-16"),
    "upper case": CLEAN.upper(),
    "column and row order": as_csv(TABLE.sample(frac=1, random_state=0).iloc[:, ::-1]),
    "title": "Messung für H100, März\n\n".encode("latin-1") + CLEAN.encode(),
    "title that names the columns": "sm address cycles\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,,\n", 9) + "\n\n",
    "comments": "# " + CLEAN.replace("\n", "\n# next\n", 3),
    "rows that are commented out": CLEAN + "#0,0,load,0,9999\n  # one, two, three, four, five\n",
    "a total beside the latency": as_csv(TABLE.assign(cycles_per_load=TABLE.cycles, cycles=2000)),
    "reps named #0 and #1": TABLE.set_index(TABLE.rep.map("#{}".format))
    .drop(columns="rep")
    .to_csv(),
    "joined files": as_csv(TABLE[:99]) + as_csv(TABLE[99:]),
    "spaces after commas": CLEAN.replace(",", ", "),
    "a comma after each row": re.sub(r"(?<=\d)\n", ",\n", CLEAN),
    "hex addresses": spelled("address", hex),
    "hex without 0x": spelled("address", "{:08X}".format),
    "grouped digits": spelled("address", "{:,}".format),
    "german groups": spelled("address", lambda n: f"{n:,}".replace(",", "."), sep=";"),
    "integers as floats": spelled("address", "{:.3f}".format),
    "scientific": spelled("address", "{:.18e}".format),
    "unit in the cells": spelled("cycles", "{} cycles".format),
    "named reps": spelled("rep", "launch {}".format),
    "common names": CLEAN.replace("sm,address,op,rep,cycles", "smid,offset,kind,trial,latency"),
    "units in the names": CLEAN.replace("sm,address", "SM ID,Offset [B]").replace(
        "cycles", "Latency (cycles)"
    ),
    "more columns": TABLE.assign(latency_ns=TABLE.cycles / 2, bytes=8, note="a, b").to_csv(),
    "a note of two lines": as_csv(TABLE.assign(note=["a\n# b", *[""] * (len(TABLE) - 1)])),
    "the die of each SM": as_csv(TABLE.assign(die=TABLE.sm // 4)),
    "columns named like slices": as_csv(TABLE.assign(slice_0=0, slice_1=1)),
    "units after a space": as_csv(sep=" ").replace("cycles", "Latency (cycles)"),
    "parquet": TABLE.to_parquet(),
    "parquet of other types": TABLE.astype({"op": "category", "sm": "uint8", "rep": float})
    .assign(address=TABLE.address.map(hex))
    .rename(columns={"sm": "SMID"})
    .to_parquet(row_group_size=100),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_map(saved, form):
    found = read_map(saved(FORMS[form]))
    assert found.sms.tolist() == [0, 1, 6, 7]
    np.testing.assert_array_equal(found.addresses, LATENCY.addresses)
    assert list(found.cycles) == ["load", "atomic"]
    for op, grid in LATENCY.cycles.items():
        np.testing.assert_allclose(found.cycles[op], grid, atol=6e-4, rtol=0)


def test_op_and_rep_are_optional(saved):
    loads = TABLE.query("op == 'load' and rep == 1")[["sm", "address", "cycles"]]
    found = read_map(saved(as_csv(loads)))
    assert list(found.cycles) == ["load"]
    np.testing.assert_allclose(found.cycles["load"], LATENCY.cycles["load"][1:], atol=6e-4)


def test_a_cell_that_another_rep_has_is_a_warning(saved, capsys):
    found = read_map(saved(as_csv(TABLE[:-3])))
    assert np.isnan(found.cycles["load"]).sum() == 3
    assert "3 cells are missing" in capsys.readouterr().err


MISTAKES = {
    "empty cell": (with_row(5, "0,384,atomic,0,"), "row 5, column 'cycles': '' is missing"),
    "short row": (with_row(5, "0,384,atomic"), "row 5 has 3 cells"),
    "row after a title and blanks": (
        "Title\n\n" + with_row(3, "\n# note\n \n0,128,atomic,0,n/a"),
        "row 8, column 'cycles': 'n/a' is not a number",
    ),
    "null in parquet": (
        TABLE.assign(cycles=TABLE.cycles.where(TABLE.index != 6)).to_parquet(),
        "row 7, column 'cycles': '' is missing",
    ),
    "a pair never timed": (
        as_csv(TABLE.query("not (sm == 6 and address == 256)")),
        "2 cells of the map are missing, and SM 6",
    ),
    "bare decimal comma": (with_row(2, "0,0,atomic,0,281,5"), "row 2 .* holds the separator"),
    "two decimal marks": (with_row(9, '0,896,atomic,0,"281,5"'), "row 9.* is ambiguous"),
    "no rep column": (as_csv(TABLE.drop(columns="rep")), "rows 2 and 162 .* column `rep`"),
    "a row twice": (CLEAN + CLEAN.splitlines()[1], "rows 2 and 642 .* Remove one"),
    "rep is a row number": (as_csv(TABLE.assign(rep=TABLE.index)), "most cells .* 640 reps"),
    "two latencies": (as_csv(TABLE.assign(latency=1)), "both 'cycles' and 'latency'"),
    "a latency with no unit": (as_csv(TABLE.assign(latency_per_load=150)), "both 'cycles' and"),
    "a spreadsheet's error": ("cycles,bytes\n30,65536\n#DIV/0!,131072\n", "row 3.*not a number"),
    "an open quote": ('bytes,cycles,note\n65536,30,"a\n131072,30,b\n', "row 2 opens a quote"),
    "no latency": (as_csv(TABLE.drop(columns="cycles")), "no column `cycles` among .'sm'"),
    "no header": (as_csv(header=False), "no column `sm`"),
    "ns in the header": (CLEAN.replace("cycles", "latency (ns)"), "row 2.* wrong unit, ns"),
    "ns in a cell": (with_row(4, "0,256,atomic,0,140 ns"), "row 4.* wrong unit"),
    "seconds": (spelled("cycles", lambda c: c / 1.5e9), "row 2.* wrong unit"),
    "window totals": (spelled("cycles", lambda c: c * 64), "row 2.* wrong unit"),
    "negative latency": (with_row(4, "0,256,atomic,0,-1"), "row 4.* not a latency"),
    "fractional sm": (with_row(4, "0.5,256,atomic,0,300"), "row 4.* not a whole number"),
    "huge address": (with_row(4, f"0,{2**70},atomic,0,300"), "row 4.* too large"),
    "unknown op": (with_row(4, "0,256,store,0,300"), "row 4.* neither `load` nor `atomic`"),
    "empty": ("\n", "empty"),
    "header only": (CLEAN.splitlines()[0], "no rows"),
    "a workbook": (b"PK\3\4\0\0", "export it as CSV"),
    "truncated parquet": (TABLE.to_parquet()[:-99], "truncated"),
    "a curve": ("bytes,cycles\n65536,30\n", "capacity curve, not a map"),
    "sizes in MB": ("size (MB),cycles\n1,30\n", "row 2.* ambiguous unit"),
    "sizes without their unit": ("size,cycles\n1,30\n64,500\n", "row 3.* unit is not bytes"),
    "KiB as sizes": ("size,cycles\n4,30\n524288,500\n", "row 2.* no footprint in bytes"),
    "a cache of 96 bytes": (
        "size,cycles\n64,30\n96,30\n128,200\n512,200\n524288,500\n",
        "no cache ends below 1 KiB",
    ),
    "thousands or decimals": ("bytes;cycles\n65536;1,234\n", "row 2.* wrong unit"),
    "grouped KiB or decimals": ("KiB;cycles\n512;30\n1.024;30\n", "row 3.* ambiguous"),
}


def test_a_closed_standard_input_is_named(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(InputError, match="standard input: it is closed"):
        read_map(Path("-"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_with_its_row(saved, mistake):
    content, message = MISTAKES[mistake]
    with pytest.raises(InputError, match=f"my map.dat.*{message}"):
        read_map(saved(content))


@pytest.mark.parametrize(
    "content",
    [
        "bytes,cycles\n1024,33.5\n1572864,1204\n",
        "Size (KiB);Latency\n1;33,5\n1536;1.204\n",
        'footprint,cycles\n1 KiB,33.5\n1.5 MiB,"1,204"\n',
        "bytes|cycles\n1\u00a0024|33,5\n1\u00a0572\u00a0864|1\u00a0204\n",
        "bytes\tcycles\n1.024\t33,5\n1.572.864\t1.204,0\n",
        pd.DataFrame({"cycles": [33.5, 1204], "bytes": [1024, 1572864]}).to_parquet(),
    ],
    ids=range(6),
)
def test_each_form_gives_the_same_curve(saved, content):
    curve = read_map_or_curve(saved(content))
    assert (curve.sizes.tolist(), curve.cycles.tolist()) == ([1024, 1572864], [33.5, 1204])


def test_a_point_groups_thousands_beside_latencies_without_one(saved):
    curve = read_map_or_curve(saved("bytes;cycles\n1024;35\n65536;1.204\n"))
    assert curve.cycles.tolist() == [35, 1204]


def test_a_map_may_hold_atomics_alone(saved):
    assert list(read_map(saved(as_csv(TABLE.query("op == 'atomic'")))).cycles) == ["atomic"]


def test_an_observation_is_read_as_a_map(tmp_path):
    found = read_map(save_map(tmp_path, DIE, 0, lines=40))
    np.testing.assert_allclose(found.cycles["load"], LATENCY.cycles["load"], atol=0.02)


def test_size_limits(saved, monkeypatch):
    path = saved(CLEAN)
    with path.open("r+b") as file:
        file.truncate(tables.MAX_BYTES + 1)  # Sparse.
    with pytest.raises(InputError, match="too large: the limit is 1 GiB"):
        read_map(path)
    monkeypatch.setattr(tables, "MAX_ROWS", 100)
    for content in (CLEAN, as_csv(lineterminator="\r"), TABLE.to_parquet()):
        with pytest.raises(InputError, match="too large"):
            read_map(saved(content))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", ["clean", "semicolons and decimal commas", "parquet"])
def test_damage_is_read_or_refused_and_never_crashes(saved, form):
    rng = np.random.default_rng(0)
    clean = FORMS[form] if form == "parquet" else FORMS[form].encode()
    refused = 0
    for _ in range(20):
        content = bytearray(clean)
        for position in rng.integers(rng.choice([60, len(content)]), size=3):
            content[position] = rng.choice([*b'\n\r",;. e-', rng.integers(256)])
        try:
            read_map(saved(bytes(content)))
        except InputError:
            refused += 1
    assert refused > 5
