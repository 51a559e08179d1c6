"""The per-SM profile, the SM x slice heat map, and fit against measurement."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from l2atlas.experiments.findings import Result
from l2atlas.experiments.map.model import MapModel
from l2atlas.experiments.map.ordering import Band, OrderedMap, in_display_order
from l2atlas.experiments.shared.plotting import FigureJob, Plot, die_panels, die_rows, legend_below
from l2atlas.latency_map import OPERATIONS


def draw(job: FigureJob) -> Iterator[Plot]:
    yield _heat_map(job)
    yield _profile(job.dies())
    yield _fit(job.dies())


def _heat_map(job: FigureJob) -> Plot:
    dies = job.dies()
    figure, rows = die_rows(dies, height=3.0 if len(dies) < 3 else 2.3, share="")
    for die, row in zip(dies, rows, strict=True):
        ordered = in_display_order(MapModel.of(die), job.gpcs.get(die.device, {}))
        for op, panel in zip(OPERATIONS, row, strict=True):
            cycles = ordered.cycles[op]
            extent = (0, len(ordered.slices), len(ordered.sms), 0)
            image = panel.imshow(cycles, aspect="auto", interpolation="none", extent=extent)
            _mark_groups(panel, ordered)
            figure.colorbar(image, ax=panel, label=f"Latency of one {op} (cycles)", pad=0.03)
        _label_rows(row[0], ordered)
        row[1].set_yticks([])
    return Plot(
        "heat_map",
        "Latency of an L2 hit from each SM (a row) to each slice (a column): loads on the left, "
        "atomics on the right. Thick lines divide the partitions. Thin lines divide the GPCs, once "
        "the topology is measured.",
        figure,
        labels_every_panel=True,
    )


def _mark_groups(panel: Axes, ordered: OrderedMap) -> None:
    sms, slices = len(ordered.sms), len(ordered.slices)
    panel.hlines([band.start for band in ordered.gpcs[1:]], 0, slices, "white", lw=0.4)
    panel.hlines([band.start for band in ordered.sm_partitions[1:]], 0, slices, "white", lw=1.8)
    panel.vlines([band.start for band in ordered.slice_partitions[1:]], 0, sms, "white", lw=1.8)
    panel.set_xticks(*_ticks(ordered.slice_partitions))
    panel.tick_params(which="both", length=0)
    panel.set(xlabel=f"{slices} slices", frame_on=False)
    panel.grid(visible=False)


def _label_rows(panel: Axes, ordered: OrderedMap) -> None:
    panel.set_yticks(*_ticks(ordered.sm_partitions), rotation=90, va="center")
    panel.yaxis.remove_overlapping_locs = False
    panel.set_yticks(*_ticks(ordered.gpcs), minor=True)
    widest = max((len(band.label) for band in ordered.gpcs), default=0)
    panel.tick_params(axis="y", which="major", pad=4 + 5.2 * widest)
    panel.set_ylabel(f"{len(ordered.sms)} SMs")


def _ticks(bands: Sequence[Band]) -> tuple[list[float], list[str]]:
    return [(band.start + band.stop) / 2 for band in bands], [band.label for band in bands]


def _profile(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, share="x")
    for die, panel in axes:
        model = MapModel.of(die)
        mean = np.mean(model.cycles["load"], axis=1)
        for partition in np.unique(model.partition_of_sm):
            rows, marker = model.partition_of_sm == partition, "os^v"[partition % 4]
            panel.plot(model.sms[rows], mean[rows], marker, label=f"Partition {partition}")
        panel.set(xlabel="SM number", ylabel="Mean load latency (cycles)")
    legend_below(figure, columns=4)
    return Plot("profile", "Each SM's mean load latency, with slices weighted equally.", figure)


def _score(r2: float) -> str:
    return "over 0.9999" if r2 > 0.9999 else f"{r2:.{3 if r2 < 0.999 else 4}f}"


def _fit(dies: list[Result]) -> Plot:
    figure, axes = die_panels(dies, height=2.8)
    for die, panel in axes:
        saved = MapModel.of(die)
        model, measured = saved.low_rank, saved.cycles["load"].ravel()
        scores = {row["rank1_terms"]: row["r2_slices"] for row in die.findings.tables["fits"]}
        for terms in sorted({0, 1, len(model.u)}):
            label = f"+ {terms} rank-1 term{'s' * (terms > 1)}" if terms else "Additive"
            if scores.get(terms) is not None:
                label += f": R² {_score(scores[terms])}"
            fitted = model.predict(terms).ravel()
            panel.plot(measured, fitted, ".", markersize=1.5, mew=0, rasterized=True, label=label)
        panel.set(xlabel="Measured (cycles)", ylabel="Fitted (cycles)")
        panel.legend(loc="upper left", markerscale=6, handletextpad=0.2, borderpad=0.1)
    return Plot(
        "fit",
        "Fitted against measured load latency, with one point for each SM and slice. The additive "
        "model is an SM term plus a slice term. Each rank-1 term adds an SM factor times a slice "
        "factor. R² is scored on held-out launches.",
        figure,
    )
