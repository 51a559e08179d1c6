"""What the analyses of chases share."""

from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Floats, Mask
from l2atlas.experiments.findings import Rows
from l2atlas.latency_map import mean_of_known
from l2atlas.models.curves.points import first_rise
from l2atlas.models.curves.sources import Source, far_homes, sources
from l2atlas.observations.chases import by_rep, curve, cycles_per_load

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


def served_from(cases: dict[str, Columns], key: str) -> Rows:
    """Where each case's single loads were served from, by the home of their line."""
    table: Rows = []
    for case, rows in cases.items():
        source, cycles = sources(rows["cycles"], rows["home_cycles"]), cycles_per_load(rows)
        for home, lines in _homes(rows).items():
            if lines.any():
                shares = {f"from_{s.name.lower()}": np.mean(source[lines] == s) for s in Source}
                mean = {"share_of_lines": lines.mean(), "cycles": cycles[lines].mean()}
                table.append({key: case, "home": home} | mean | shares)
    return table


def saved_histograms(rows: Columns) -> dict[str, Any]:
    """Histograms of single loads by the home of their line, for `curve_plots.draw_homes`."""
    cycles = cycles_per_load(rows)
    low, high = np.percentile(cycles, [0, 97]) // _BIN_CYCLES
    edges = _BIN_CYCLES * np.arange(low, high + 2)
    shares = {
        home: (np.histogram(cycles[lines], edges)[0] / len(cycles)).round(4)
        for home, lines in _homes(rows).items()
    }
    return {"edges": edges, **shares}


def _homes(rows: Columns) -> dict[str, Mask]:
    far = far_homes(rows["home_cycles"])
    return {"near": ~far, "far": far}
