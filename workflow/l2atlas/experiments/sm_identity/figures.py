"""Accuracy against probe time, and the histograms that distinguish the two SMs of a TPC."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from l2atlas.experiments.findings import Result
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_panels, legend_below
from l2atlas.experiments.sm_identity.spec import OTHER_PAGES, SAME_PAGES

_CURVES = {
    ("histograms", SAME_PAGES): ("C0o", "Histograms, same pages"),
    ("any_pages", OTHER_PAGES): ("C2D", "Any-pages model, other pages"),
    ("centroid", SAME_PAGES): ("C6v", "Centroid of means, same pages"),
    ("forest", SAME_PAGES): ("C1^", "Forest on means, same pages"),
    ("histograms", OTHER_PAGES): ("C5s", "Histograms, other pages"),
    ("shuffled_labels", SAME_PAGES): ("C7x", "Shuffled labels"),
}


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _accuracy(job.dies())
    yield _siblings(job.dies())


def _accuracy(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, height=2.4 if len(dies) > 2 else 3.0, share="xy")
    for die, panel in axes:
        sweep = die.findings.exports["sweep"]
        for curve, (style, label) in _CURVES.items():
            if rows := [row for row in sweep if (row["method"], row["pages"]) == curve]:
                seconds, share, low, high = (
                    np.array([row[key] for row in rows])
                    for key in ("probe_seconds", "sm", "sm_low", "sm_high")
                )
                margins = np.maximum([share - low, high - share], 0)
                panel.errorbar(
                    1e6 * seconds, share, margins, fmt=style, ms=3, elinewidth=0.6, label=label
                )
        panel.set(
            xscale="log",
            xlabel="Probe time (µs)",
            ylabel="SM named (share of probes)",
            ylim=(-0.04, 1.04),
        )
        panel.xaxis.set_major_formatter("{x:g}")
        panel.minorticks_off()
    legend_below(figure, columns=3)
    return Plot(
        "accuracy",
        "Longer probes name their SM more often. The histograms and the any-pages model are our "
        "classifiers. The forest and the centroid reconstruct the paper's, and shuffled labels "
        "show chance. Bars are 95% intervals.",
        figure,
    )


def _siblings(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, height=2.0, share="y")
    for die, panel in axes:
        model = die.findings.model["histograms"]
        counts = np.array(model["counts"][:2])[:, 0]
        shares = counts / counts.sum(axis=1, keepdims=True)
        seen = np.flatnonzero(shares.max(axis=0) > 0.005)
        for sm, of_sm, shift in zip(model["sms"], shares, (-0.2, 0.2), strict=False):
            panel.bar(model["first_cycle"] + seen + shift, of_sm[seen], 0.4, label=f"SM {sm}")
        panel.set(xlabel="One load and the timer (cycles)", ylabel="Loads (fraction)")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.margins(y=0.25)
        panel.legend(ncols=2, loc="upper center")
    return Plot(
        "siblings",
        "Single loads of one line from the two SMs of a TPC. Their means are equal, so only the "
        "distribution can tell them apart.",
        figure,
    )
