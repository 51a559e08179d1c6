"""Each modifier's knee, and the sectors that hit after a cold miss."""

from collections.abc import Iterator

import numpy as np

from l2atlas.experiments.prefetch.spec import BLOCK_BYTES, MODIFIERS
from l2atlas.experiments.shared.curve_plots import draw_curve, size_axis
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_rows, legend_below
from l2atlas.sizes import SECTOR_BYTES

_LABELS = ["No modifier", *(f"L2::{modifier}" for modifier in MODIFIERS[1:])]


def draw(job: FigureJob) -> Iterator[Plot]:
    dies = job.dies()
    figure, rows = die_rows(dies)
    for die, (knee, block) in zip(dies, rows, strict=True):
        model = die.findings.model
        for modifier, label in zip(MODIFIERS, _LABELS, strict=True):
            draw_curve(knee, model["curves"][modifier], label)
        size_axis(knee, "Working set")
        shares = np.array(model["hit_shares"], float)
        extent = (0, BLOCK_BYTES, len(MODIFIERS) - 0.5, -0.5)
        image = block.imshow(
            shares, aspect="auto", extent=extent, vmin=0, vmax=1, interpolation="none"
        )
        misses = np.resize(model["miss_offsets"], len(shares)) + SECTOR_BYTES / 2
        heights = (np.arange(len(shares)) + 0.5) * len(MODIFIERS) / len(shares) - 0.5
        block.plot(misses, heights, "x", color="C1", label="The miss")
        block.hlines(np.arange(1, len(MODIFIERS)) - 0.5, 0, BLOCK_BYTES, "white", lw=0.8)
        block.set(xlabel="Offset in the block (bytes)", xticks=range(0, BLOCK_BYTES + 1, 256))
        block.set_yticks(range(len(MODIFIERS)), _LABELS)
        block.grid(visible=False)
    blocks = [block for _, block in rows]
    figure.colorbar(image, ax=blocks, label="Share that hit L2", aspect=20 * len(blocks))
    legend_below(figure)
    yield Plot(
        "modifiers",
        "Left: the capacity curve with each modifier. Right: which sectors of an aligned block "
        "are in L2 after one load of it missed.",
        figure,
    )
