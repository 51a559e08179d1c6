"""Saving an experiment's figures in the project's one style: an overview, or those of one die."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from l2atlas import paths
from l2atlas.experiments import describe, load_part
from l2atlas.experiments.findings import ALL, Result
from l2atlas.experiments.shared.plotting import FigureJob, Plot, hide_repeated_labels
from l2atlas.experiments.topology.gpcs import gpcs_by_device
from l2atlas.report.captions import write_captions

_STYLE = ["default", str(paths.FIGURE_STYLE)]
_NOTE_COLOUR, _WARNING_COLOUR = "0.35", "#B34700"

fontManager.addfont(paths.FIGURE_STYLE.with_suffix(".ttf"))


def write_overview(
    experiment: str,
    results: Sequence[Result],
    folder: Path,
    overview_dies: Sequence[str] = (),
    topologies: Iterable[Result] = (),
) -> None:
    """Each figure that the experiment declares, as PNG and PDF, and their captions."""
    dies = [result for result in results if result.device != ALL and not result.unsupported]
    fleet = next((result for result in results if result.device == ALL), None)
    job = FigureJob(dies, fleet, overview_dies, gpcs_by_device(topologies))
    captions = {}
    with matplotlib.style.context(_STYLE):
        for plot in load_part(experiment, "figures").draw(job) if dies else ():
            captions[plot.name] = plot.caption
            _note_dies(plot.figure, job)
            _save(plot, folder, ("png", "pdf"))
        _save_placeholders(experiment, captions, folder, ("png", "pdf"))
    write_captions(folder, captions)


def write_die_figures(
    experiment: str, result: Result, folder: Path, topologies: Iterable[Result] = ()
) -> None:
    """One die's figures as PNG, and their captions. `folder` is that of the die and run."""
    job = FigureJob([result], None, (), gpcs_by_device(topologies))
    captions = {}
    with matplotlib.style.context(_STYLE):
        for plot in () if result.unsupported else load_part(experiment, "figures").draw(job):
            captions[plot.name] = plot.caption
            if result.disturbed:
                _note(plot.figure, result.disturbed.replace("$", r"\$"), _WARNING_COLOUR)
            _save(plot, folder, ("png",))
        _save_placeholders(experiment, captions, folder, ("png",))
    write_captions(folder, captions)


def _note_dies(figure: Figure, job: FigureJob) -> None:
    """The note is part of the figure, since a figure is often copied without the report."""
    known = {die.device for die in job.results}
    titles = " ".join(panel.get_title(side) for panel in figure.axes for side in ("left", "center"))
    titled = {device for device in known if device in titles}
    disturbed = {die.device for die in job.results if die.disturbed}
    if titled and titled != known:
        _note(figure, f"{len(titled)} of {len(known)} dies", _NOTE_COLOUR)
    elif disturbed and not titled:  # A die's title would say that it was disturbed.
        text = f"{len(disturbed)} of {len(known)} dies disturbed while measured"
        _note(figure, text, _WARNING_COLOUR)


def _note(figure: Figure, text: str, colour: str) -> None:
    figure.suptitle(text, x=0.99, ha="right", color=colour, fontsize="small", wrap=True)


def _save_placeholders(
    experiment: str, drawn: Iterable[str], folder: Path, formats: Sequence[str]
) -> None:
    """Every declared output must exist. These have no caption, and so stay out of the report."""
    for name in set(describe(experiment).figures).difference(drawn):
        figure = Figure(figsize=(4, 0.5))
        figure.text(0.5, 0.5, "There is nothing to draw for this figure.", ha="center", va="center")
        _save(Plot(name, "", figure), folder, formats)


def _save(plot: Plot, folder: Path, formats: Sequence[str]) -> None:
    figure = plot.figure
    if not plot.labels_every_panel:
        hide_repeated_labels(figure)
    # A figure with a layout engine is laid out and drawn twice by each `savefig`.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    folder.mkdir(parents=True, exist_ok=True)
    for kind in formats:
        metadata = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(folder / f"{plot.name}.{kind}", metadata=metadata)
