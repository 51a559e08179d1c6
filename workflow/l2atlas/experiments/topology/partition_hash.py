"""The address-to-partition hash: solved on half of one page's lines, and checked on the rest."""

import numpy as np

from l2atlas.arrays import Columns, Ints, Mask, select_rows
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.models.hashes.address_hash import agrees, solve_parity
from l2atlas.models.slices.partitions import Partitions
from l2atlas.models.slices.slice_map import SliceMap

_HOLDS = 0.99  # Share of held-out lines that a mask must predict to be reported.


def hash_findings(
    die: SliceMap, partitions: Partitions, pages: Columns, page_bytes: int, rng: np.random.Generator
) -> Findings:
    if partitions.count != 2:
        return Findings(quantities=[Quantity("partition_mask", "bits", None)])
    page_of_line, in_page = np.divmod(die.lines.addresses, page_bytes)
    lines = rng.permutation(np.flatnonzero(page_of_line == np.bincount(page_of_line).argmax()))
    offsets, homes = in_page[lines], partitions.of_line[lines]
    half = len(lines) // 2
    mask = solve_parity(offsets[:half], homes[:half])
    # The last training line is included, since it fixes which partition is called 0.
    held_out = float(agrees(offsets[half - 1 :], homes[half - 1 :], mask).mean())
    by_page = [
        _agrees_on_page(select_rows(pages, pages["page"] == page), die.lines.sms, partitions, mask)
        for page in np.unique(pages["page"])
    ]
    other_pages = float(np.concatenate(by_page).mean())

    holds = min(held_out, other_pages) >= _HOLDS
    bits = " ".join(str(bit) for bit in range(mask.bit_length()) if mask >> bit & 1)
    return Findings(
        quantities=[
            Quantity("partition_mask", "bits", mask if holds else None),
            Quantity("hash_accuracy", "fraction", held_out),
            Quantity("hash_accuracy_other_pages", "fraction", other_pages),
        ],
        tables={"partition_hash": [{"mask": f"0x{mask:X}", "bits": bits, "holds": holds}]},
    )


def _agrees_on_page(page: Columns, sms: Ints, partitions: Partitions, mask: int) -> Mask:
    """Each SM votes for its own partition if a line is near, and for the other if it is far."""
    cycles = page["window_cycles"]
    far = cycles > np.quantile(cycles, [0.05, 0.95]).mean()
    votes = partitions.of_sm[np.searchsorted(sms, page["sm"])] ^ far
    offsets, line = np.unique(page["offset"], return_inverse=True)
    homes = np.bincount(line, votes) > np.bincount(line) / 2
    return agrees(offsets, homes.astype(np.int64), mask)
