"""What the analyses of chases share."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats
from l2atlas.experiments.findings import Rows
from l2atlas.latency_map import mean_of_known
from l2atlas.models.curves.plateaus import first_rise
from l2atlas.models.curves.sources import Source, far_homes, sources
from l2atlas.observations.chases import by_rep, curve, cycles_per_load

MOST_LINES = 0.8  # The share above which a statement speaks of the lines as a whole.
_BIN_CYCLES = 16


def first_knees(columns: Columns, rise: float, **wanted: int | str) -> Floats:
    """The first knee of one curve in each rep, in bytes; NaN where it has none."""
    reps = np.unique(columns["rep"])
    return np.array([first_rise(*curve(columns, rep=rep, **wanted), rise) for rep in reps])


def saved_curve(rows: Columns, key: str = "bytes") -> dict[str, Any]:
    """The mean and the range over reps at each size, as `curve_plots.draw_curve` takes them."""
    sizes, grid = by_rep(rows, key)
    return {
        "bytes": sizes,
        "cycles": mean_of_known(grid, axis=0).round(2),
        "low": np.nanmin(grid, axis=0).round(2),
        "high": np.nanmax(grid, axis=0).round(2),
    }


def served_from(rows: Columns) -> dict[str, dict[str, Any]]:
    """For single loads by the home of their line, `near` or `far`: the share from each source."""
    source = sources(rows["cycles"], rows["home_cycles"])
    far, cycles = far_homes(rows["home_cycles"]), cycles_per_load(rows)
    return {
        home: {"share_of_lines": own.mean(), "cycles": cycles[own].mean()}
        | {f"from_{kind.name.lower()}": np.mean(source[own] == kind) for kind in Source}
        for home, own in (("near", ~far), ("far", far))
        if own.any()
    }


def served_rows(served: dict[str, dict[str, Any]], key: str) -> Rows:
    """A table of `served_from` for several cases, which go in the column `key`."""
    return [
        {key: case, "home": home} | shares
        for case, homes in served.items()
        for home, shares in homes.items()
    ]


def saved_histograms(rows: Columns) -> dict[str, Any]:
    """Of single loads by the home of their line, as `curve_plots.draw_homes` takes them."""
    cycles, far = cycles_per_load(rows), far_homes(rows["home_cycles"])
    low, high = np.percentile(cycles, [0, 97]) // _BIN_CYCLES
    edges = _BIN_CYCLES * np.arange(low, high + 2)
    shares = {
        home: (np.histogram(cycles[own], edges)[0] / len(cycles)).round(4)
        for home, own in (("near", ~far), ("far", far))
    }
    return {"edges": edges, **shares}
