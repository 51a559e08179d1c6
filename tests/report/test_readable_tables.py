"""Tables and quantities get plain headings."""

from l2atlas.experiments import NAMES, describe
from l2atlas.report.labels import quantity_label
from l2atlas.report.readable_tables import MAX_ROWS, readable_table
from l2atlas.report.rendering import wording_of


def test_a_table_that_nobody_described_is_readable_and_counts_what_it_cuts():
    row = {"sm_kind": "far_side", "wait_cycles": 283.4812, "wait_ns": 143.2, "unknown": None}
    table = readable_table("new/dram_waits", [row] * (MAX_ROWS + 3))
    assert (table.caption, table.headings) == ("DRAM waits", ["SM kind", "Wait", "Wait"])
    assert table.rows == [["far side", "283 cycles", "143 ns"]] * MAX_ROWS
    assert table.rows_left_out == 3


def test_a_quantity_that_nobody_described_is_worded_from_its_name():
    assert quantity_label("l2_tlb_misses") == "L2 TLB misses"
    assert quantity_label("r2_additive") == "R² of the additive model"


def test_every_table_has_a_caption():
    declared = {f"{name}/{table}" for name in NAMES for table in describe(name).tables}
    assert declared <= set(wording_of("tables")["tables"])
