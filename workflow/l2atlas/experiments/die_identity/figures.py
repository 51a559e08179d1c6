"""Same-die against different-die distances, and the sizes of the floor plans."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from l2atlas.experiments.findings import Rows
from l2atlas.experiments.plotting import FigureJob, Plot, panels

_KINDS = {"same die": "C0o", "same model": "C1^", "other model": "C2s"}
_SMALLEST_SHOWN = 1e-3  # Cycles; a logarithmic axis has no zero.


def draw(job: FigureJob) -> Iterator[Plot]:
    exports = job.fleet.findings.exports if job.fleet else {}
    if exports.get("pairs"):
        yield _distances(exports["pairs"])
    if len(exports.get("floor_plans", [])) > 1:
        yield _floor_plans(exports["floor_plans"])


def _distances(pairs: Rows) -> Plot:
    figure, (by_slices, by_r) = panels(2, height=2.9)
    for kind, style in reversed(_KINDS.items()):
        own = [p for p in pairs if p["truth"] == kind and p["residual_cycles"] is not None]
        residuals = [max(pair["residual_cycles"], _SMALLEST_SHOWN) for pair in own]
        for panel, key in ((by_slices, "unexplained_slices"), (by_r, "per_sm_r")):
            values = np.array([pair[key] for pair in own], float)
            label = f"{kind.capitalize()} ({len(own)})"
            panel.plot(
                residuals,
                values,
                style,
                markersize=5,
                fillstyle="none",
                rasterized=True,
                label=label,
            )
    thresholds = [pair["threshold_cycles"] for pair in pairs if pair["threshold_cycles"]]
    for panel in (by_slices, by_r):
        if thresholds:
            panel.axvline(np.median(thresholds), color="0.4", linestyle="--", label="Threshold")
        panel.set(xscale="log", xlabel="Residual (cycles rms)")
    most = max(10, *(pair["unexplained_slices"] for pair in pairs))
    by_slices.set_yscale("symlog", linthresh=1)
    by_slices.set(ylabel="Slices with no counterpart (count)", ylim=(-0.3, 1.6 * most))
    by_r.set(ylabel="Correlation of per-SM means (r)")
    figure.legend(*by_r.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return Plot(
        "distances",
        "One point for each pair of maps that was compared, marked by the UUIDs. A floor plan is "
        "the same if no slice is left over and the residual is below the pair's threshold, whose "
        "median is drawn. Slices that the lines could have missed are left out.",
        figure,
    )


def _floor_plans(members: Rows) -> Plot:
    cards = {(member["floor_plan"], member["card"]) for member in members}
    plans_by_size = Counter(Counter(plan for plan, _ in cards).values())
    figure, (panel,) = panels(1, height=2.0)
    panel.bar(list(plans_by_size), list(plans_by_size.values()))
    panel.set(xlabel="Cards that share the floor plan", ylabel="Floor plans (count)")
    panel.set_xlim(0, max(4, *plans_by_size) + 1)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    return Plot(
        "floor_plans",
        "How many cards share each floor plan. Timing identifies a card only within its group.",
        figure,
    )
