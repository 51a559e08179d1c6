"""What figures are drawn with: `def draw(job: FigureJob) -> Iterator[Plot]`.

`draw` is called with every die for the overview. On request it gets one die, and no `fleet`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from l2atlas.experiments.findings import SHIPPED, Result
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.experiments.shared.naming import die_title, named_dies

PAGE_WIDTH_INCHES = 7.0
MAX_DIES = 4  # In an overview whose dies the config does not name.


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    figure: Figure
    labels_every_panel: bool = False  # Otherwise neighbours share an axis label.


@dataclass(frozen=True)
class FigureJob:
    results: list[Result]  # Every die that supports the experiment; the user's first.
    fleet: Result | None
    wanted: Sequence[str] = ()  # The config's `overview_dies`.
    gpcs: Mapping[str, Mapping[int, int]] = field(default_factory=dict)  # Device -> SM -> GPC.

    def dies(self) -> list[Result]:
        """Those that the config names; or else the user's, and each model's newest shipped one."""
        if named := named_dies(self.results, self.wanted):
            return named
        cards = (runs[0] for runs in grouped(self.results, lambda run: run.device).values())
        groups = grouped(cards, lambda die: (die.origin, die.gpu["model"])).values()
        users = [dies for dies in groups if dies[0].origin != SHIPPED]
        shipped = [
            max(dies, key=lambda die: die.time) for dies in groups if dies[0].origin == SHIPPED
        ]
        # The user's models take turns, so that one with many cards does not crowd out the rest.
        in_turn = (die for dies in zip_longest(*users) for die in dies if die)
        return [*in_turn, *shipped][:MAX_DIES]


def panels(count: int, columns: int = 2, height: float = 2.3) -> tuple[Figure, list[Axes]]:
    """A page-wide figure of `count` panels, each `height` inches tall."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(PAGE_WIDTH_INCHES, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def die_panels(
    dies: list[Result], height: float = 2.3, share: str = ""
) -> tuple[Figure, list[tuple[Result, Axes]]]:
    """One titled panel for each die. `share` names the axes, of "xy", that have one scale."""
    figure, axes = panels(len(dies), height=height)
    share_scales(axes, share)
    for die, panel in zip(dies, axes, strict=True):
        panel.set_title(die_title(die))
    return figure, list(zip(dies, axes, strict=True))


def die_rows(
    dies: Sequence[Result], height: float | None = None, share: str = "x"
) -> tuple[Figure, list[list[Axes]]]:
    """A titled row of two panels for each die. `share` holds within each column."""
    columns = 2
    figure, axes = panels(columns * len(dies), columns, height or (2.1 if len(dies) < 3 else 1.9))
    for column in range(columns):
        share_scales(axes[column::columns], share)
    rows = [axes[first : first + columns] for first in range(0, len(axes), columns)]
    for die, row in zip(dies, rows, strict=True):
        row[0].set_title(die_title(die), loc="left")
    return figure, rows


def leave_blank(panel: Axes, why: str) -> None:
    """The text is placed in axes coordinates, since the panel may share another's scales."""
    panel.text(0.5, 0.5, why, ha="center", transform=panel.transAxes)
    panel.set_axis_off()


def legend_below(figure: Figure, columns: int = 5, order: Any = None, **style: Any) -> None:
    """One legend for all panels, with each label once. `order` is a key to sort the labels by."""
    entries = {
        label: handle
        for panel in figure.axes
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    labels = sorted(entries, key=order) if order else list(entries)
    handles = [entries[label] for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, **style)


def share_scales(axes: Sequence[Axes], which: str) -> None:
    for panel in axes[1:]:
        if "x" in which:
            panel.sharex(axes[0])
        if "y" in which:
            panel.sharey(axes[0])


def hide_repeated_labels(figure: Figure) -> None:
    """Hides each axis label that the panel below, or to the left, also has."""
    grid = {
        (place.rowspan.start, place.colspan.start): panel
        for panel in figure.axes
        if (place := panel.get_subplotspec())
    }
    for (row, column), panel in grid.items():
        below, left = grid.get((row + 1, column)), grid.get((row, column - 1))
        if below and below.axison and below.get_xlabel() == panel.get_xlabel():
            panel.xaxis.label.set_visible(False)
            if panel.get_shared_x_axes().joined(panel, below):
                panel.tick_params(labelbottom=False)
        if left and left.get_ylabel() == panel.get_ylabel():
            panel.yaxis.label.set_visible(False)
            if panel.get_shared_y_axes().joined(panel, left):
                panel.tick_params(labelleft=False)
