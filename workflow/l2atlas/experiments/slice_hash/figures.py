"""The hash's two halves: the address bits that pick a row and a column, and the table."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_rows
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.sizes import LINE_BYTES


def draw(job: FigureJob) -> Iterator[Plot]:
    dies = job.dies()
    figure, rows = die_rows(dies, height=2.3, share="")
    for die, (bits, table) in zip(dies, rows, strict=True):
        fitted = SliceHash.from_plain(die.findings.model["hash"])
        _draw_bits(bits, fitted)
        image = table.imshow(fitted.table, "RdBu_r", aspect="auto", interpolation="nearest")
        table.set(xlabel="Column", ylabel="Row")
        table.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        table.grid(visible=False)
        figure.colorbar(image, label="Slice")
    yield Plot(
        "hash",
        "Left: the bits of an offset in its page whose parity gives each bit of the column, and "
        "those that count the row. Right: the slice at each row and column. Slices are numbered "
        "by partition, and then by latency.",
        figure,
        labels_every_panel=True,
    )


def _draw_bits(panel: Axes, fitted: SliceHash) -> None:
    bits = np.arange(LINE_BYTES.bit_length() - 1, fitted.page_bytes.bit_length() - 1)
    counts_row = (bits >= fitted.block_shift) & (fitted.modulus > 1)
    used = np.vstack([np.array(fitted.masks, np.int64)[:, None] >> bits & 1, 2 * counts_row])
    colours = ListedColormap(["#F4F4F4", "C0", "C1"])
    panel.pcolormesh(used, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=1)
    names = [*(f"Column bit {i}" for i in range(len(fitted.masks))), f"Row, mod {fitted.modulus}"]
    panel.set_xticks(np.arange(len(bits)) + 0.5, map(str, bits))
    panel.set_yticks(np.arange(len(names)) + 0.5, names)
    panel.set(xlabel="Bit of the offset", xlim=(len(bits), 0), ylim=(len(names), 0))
    panel.grid(visible=False)
