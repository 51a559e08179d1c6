"""Each pattern's per-SM profile, and how far each pair is from agreeing."""

from collections.abc import Iterator

import numpy as np

from l2atlas.experiments.findings import Result
from l2atlas.experiments.patterns.spec import BY_SLICE, ONE_ADDRESS
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_panels, legend_below

_CLOSEST = 1e-7  # A logarithmic axis cannot show 0.
_LABELS = {
    "self_pointing": "One line at a time",
    "ld_volatile": "ld.volatile",
    "ld_cv": "ld.cv",
    "ld_nc": "ld.nc",
    "ascending": "SMs in rising order",
    "descending": "SMs in falling order",
}


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _profiles(job.dies())
    yield _pairs(job.dies())


def _profiles(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, share="xy")
    for die, panel in axes:
        model = die.findings.model
        for (name, values), marker in zip(model["cycles"].items(), "os^v<>x+", strict=False):
            cycles = np.array(values, float)
            label = _LABELS.get(name, name.replace("_", " ").capitalize())
            centred = cycles - np.nanmean(cycles)
            panel.plot(model["sms"], centred, marker, fillstyle="none", mew=0.5, label=label)
        panel.set(xlabel="SM number", ylabel="From the mean (cycles)")
    legend_below(figure, columns=4, markerscale=2)
    return Plot(
        "profiles",
        "Each SM's latency under each pattern, with slices weighted equally. Where the patterns "
        "agree, their marks lie on top of each other.",
        figure,
    )


def _pairs(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, height=1.7 if len(dies) < 3 else 1.35, share="xy")
    for die, panel in axes:
        groups: dict[str, list[float]] = {"By slice": [], "Unweighted": [], "One address": []}
        for pair in die.findings.exports["pairs"]:
            plain = "One address" if pair["second"] == ONE_ADDRESS else "Unweighted"
            groups["By slice" if pair["weighting"] == BY_SLICE else plain].append(pair["r"])
            groups.setdefault("Shuffled", []).append(pair["null_high"])
        for row, values in enumerate(groups.values()):
            distances = np.maximum(1 - np.array(values, float), _CLOSEST)
            panel.plot(distances, np.full(len(distances), row), "|", markersize=8)
        panel.set(
            xscale="log", xlabel="Disagreement over the SMs (1 - r)", ylim=(len(groups) - 0.5, -0.5)
        )
        panel.minorticks_off()
        panel.set_yticks(range(len(groups)), list(groups))
    return Plot(
        "pairs",
        "Each mark is a pair of patterns, and marks further left agree better. By slice counts "
        "each slice equally, and Unweighted each line. Shuffled is the correlation that chance "
        "exceeds 2.5% of the time.",
        figure,
    )
