"""The report: one self-contained HTML page, in which every number comes from the results."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from l2atlas import __version__, files, paths
from l2atlas.experiments import NAMES
from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Result
from l2atlas.report.claims import claim_rows, tallies
from l2atlas.report.figure_files import MAX_RUNS_DRAWN
from l2atlas.report.html import dies
from l2atlas.report.html.claims import count_dies, dies_by_verdict
from l2atlas.report.html.experiment import experiment_section
from l2atlas.report.html.explorer import explorable_maps
from l2atlas.report.html.merging import named
from l2atlas.report.html.prose import prose
from l2atlas.report.html.sources import PageSources
from l2atlas.report.takeaways.advice import advise
from l2atlas.report.takeaways.key_findings import key_findings
from l2atlas.report.verdicts.judging import judge_claims


def render_page(sources: PageSources) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(paths.TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        prose=prose, named=named, count_dies=count_dies, dies_by_verdict=dies_by_verdict
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    claims = judge_claims(sources.results, sources.experiments)
    return environment.get_template("report.html").render(
        version=__version__,
        measured_here=dies.cards_of(sources.runs, MEASURED_HERE),
        shipped=dies.cards_of(sources.runs, SHIPPED),
        warnings=dies.warnings(sources),
        maps=explorable_maps(sources),
        maps_not_shown=sources.not_shown("map"),
        findings=key_findings(sources.results, claims),
        advice=advise(sources.results),
        claims=claims,
        tallies=tallies(claim_rows(claims)),
        sections=[experiment_section(name, sources, claims) for name in sources.experiments],
        max_runs_drawn=MAX_RUNS_DRAWN,
        included=sources.experiments,
        left_out=[name for name in NAMES if name not in sources.experiments],
        die_tables=dies.die_tables(sources),
    )


def write_report(
    folder: Path,
    results: Sequence[Result],
    experiments: Sequence[str],
    skipped: Sequence[str] = (),
    overview_dies: Sequence[str] = (),
) -> None:
    sources = PageSources(folder, list(results), experiments, skipped, overview_dies)
    (folder / "report").mkdir(exist_ok=True)
    files.replace(folder / "report.html", render_page(sources))
