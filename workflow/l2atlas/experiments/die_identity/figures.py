"""Same-die against different-die distances, and which cards share a floor plan."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.patches import Patch, Rectangle

from l2atlas.experiments.die_identity.fleet import ITS_REPEAT, OTHER_MODEL, SAME_DIE, SAME_MODEL
from l2atlas.experiments.findings import Rows, run_name
from l2atlas.experiments.shared.plotting import FigureJob, Plot, legend_below, panels

_KINDS = {OTHER_MODEL: "C2s", SAME_MODEL: "C1^", SAME_DIE: "C0o"}
_RESIDUALS = (0.01, 100.0)  # The range of the logarithmic scales, in cycles.
_MOST_IN_MATRIX, _MOST_WITH_NUMBERS = 24, 10


def draw(job: FigureJob) -> Iterator[Plot]:
    exports = job.fleet.findings.exports if job.fleet else {}
    pairs, members = exports.get("pairs", []), exports.get("floor_plans", [])
    # With another numbering, near SMs meet far ones, and the residual only shows that.
    measured = [pair for pair in pairs if pair["residual_cycles"] and pair["same_numbering"]]
    if measured:
        yield _distances(measured)
    if len(members) > 1:
        between = sum(pair["second"] != ITS_REPEAT for pair in pairs)
        all_compared = between == len(members) * (len(members) - 1) // 2
        fits = measured and all_compared and len(members) <= _MOST_IN_MATRIX
        yield _matrix(members, measured) if fits else _plan_sizes(members)


def _distances(pairs: Rows) -> Plot:
    figure, (by_slices, by_r) = panels(2, height=2.9)
    for kind, style in _KINDS.items():
        if of_kind := [pair for pair in pairs if pair["truth"] == kind]:
            residuals = np.clip([pair["residual_cycles"] for pair in of_kind], *_RESIDUALS)
            label = f"{kind.capitalize()} ({len(of_kind)})"
            for panel, key in ((by_slices, "unexplained_slices"), (by_r, "per_sm_r")):
                values = np.array([pair[key] for pair in of_kind], float)
                panel.plot(residuals, values, style, ms=5, fillstyle="none", label=label)
    threshold = np.median([pair["threshold_cycles"] for pair in pairs])
    for panel in (by_slices, by_r):
        panel.axvline(threshold, color="0.4", linestyle="--", label="Threshold")
        panel.set(
            xscale="log", xlabel="Residual (cycles rms)", xlim=np.multiply(_RESIDUALS, [0.7, 1.4])
        )
        panel.xaxis.set_major_formatter("{x:g}")
        panel.minorticks_off()
    most = max(10, *(pair["unexplained_slices"] for pair in pairs))
    by_slices.set_yscale("symlog", linthresh=1)
    by_slices.yaxis.set_major_formatter("{x:g}")
    by_slices.set(ylabel="Slices with no counterpart (count)", ylim=(-0.3, 1.6 * most))
    by_r.set(ylabel="Correlation of per-SM means (r)", ylim=(min(0, by_r.get_ylim()[0]), 1.05))
    legend_below(figure)
    return Plot(
        "distances",
        "Each point is a pair of maps. Maps of one card lie left of the threshold, and have no "
        "slice without a counterpart. Pairs that number their SMs differently are left out.",
        figure,
    )


def _matrix(members: Rows, pairs: Rows) -> Plot:
    members = sorted(members, key=lambda member: member["floor_plan"])
    names = [run_name(member["card"], member["card_run"]) for member in members]
    residuals = np.full((len(names), len(names)), np.nan)
    for pair in pairs:
        first = names.index(pair["first"])
        second = first if pair["second"] == ITS_REPEAT else names.index(pair["second"])
        worst = np.fmax(pair["residual_cycles"], residuals[first, second])
        residuals[first, second] = residuals[second, first] = worst

    figure, (panel,) = panels(1, height=min(2.2 + 0.25 * len(names), 5.5))
    scale = LogNorm(*_RESIDUALS)
    image = panel.imshow(residuals, norm=scale, aspect="auto", interpolation="none")
    figure.colorbar(image, ax=panel, label="Residual (cycles rms)", format="{x:g}")
    if len(names) <= _MOST_WITH_NUMBERS:
        for row, column in np.argwhere(np.isfinite(residuals)).tolist():
            value = residuals[row, column]
            text = f"{value:.2g}" if value < 10 else f"{value:.0f}"
            colour = "white" if scale(value) < 0.6 else "black"
            panel.text(column, row, text, ha="center", va="center", color=colour, fontsize=7)
    corner = -0.5
    for size in Counter(member["floor_plan"] for member in members).values():
        outline = Rectangle((corner, corner), size, size, fill=False, color="C1", lw=1.5)
        panel.add_patch(outline).set_clip_on(False)
        corner += size
    marked = [f"{name} ({m['card_origin']})" for name, m in zip(names, members, strict=True)]
    panel.set_yticks(range(len(names)), marked)
    panel.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    panel.tick_params(labelsize=7)
    panel.grid(visible=False)
    panel.set_facecolor("0.85")
    labels = ["One floor plan", "No figure: SMs numbered otherwise (normal), or no second process"]
    figure.legend([outline, Patch(color="0.85")], labels, loc="outside lower center", ncols=2)
    return Plot(
        "floor_plans",
        "The distance between every two cards. The diagonal compares a card with itself in another "
        "process. Timing cannot tell the cards within one outline apart. Grey pairs number their "
        "SMs differently, which is normal and already tells them apart.",
        figure,
    )


def _plan_sizes(members: Rows) -> Plot:
    cards = {(member["floor_plan"], member["card"]) for member in members}
    sizes = sorted(Counter(plan for plan, _ in cards).values(), reverse=True)
    figure, (panel,) = panels(1, height=2.2)
    panel.stairs(sizes, fill=True)
    panel.set(
        title=f"Cards: {len(cards)}. Floor plans: {len(sizes)}. Alone in theirs: {sizes.count(1)}",
        xlabel="Floor plans, the commonest first (count)",
        ylabel="Cards that have it (count)",
    )
    panel.locator_params(integer=True)
    return Plot(
        "floor_plans",
        "How many cards share each floor plan. Timing cannot tell the cards of one plan apart.",
        figure,
    )
