"""The report: one page that can be mailed, and a page of details for each experiment."""

import base64
from collections.abc import Sequence
from pathlib import Path

from l2atlas import files
from l2atlas.experiments import NAMES, describe
from l2atlas.experiments.findings import ALL, Result
from l2atlas.experiments.shared.naming import die_title, named_dies
from l2atlas.report.captions import captions_in
from l2atlas.report.claims import standings
from l2atlas.report.dies import die_lines
from l2atlas.report.explorer import explorable_maps
from l2atlas.report.groups import die_groups
from l2atlas.report.key_findings import key_findings, speedups
from l2atlas.report.labels import quantity_label
from l2atlas.report.readable_tables import readable_tables
from l2atlas.report.rendering import render
from l2atlas.report.verdicts.judging import judge_claims


def write_report(
    folder: Path,
    results: Sequence[Result],
    experiments: Sequence[str],
    skipped: Sequence[str] = (),
    overview_dies: Sequence[str] = (),
) -> None:
    """Writes report.html and report/EXPERIMENT.html into `folder`, beside its tables and figures.

    `results` are in reading order, and need no bulk. `skipped` says why each unusable observation
    was left out.
    """
    claims, groups = judge_claims(results, experiments), die_groups(results)
    findings, speeds = key_findings(groups), speedups(groups)
    for name in experiments:
        of_experiment = [result for result in results if result.experiment == name]
        page = render(
            "experiment.html",
            spec=describe(name),
            runs=[result for result in of_experiment if result.device != ALL],
            comparison=next((result for result in of_experiment if result.device == ALL), None),
            groups=die_groups(of_experiment),
            findings=[finding for finding in findings if finding.entry["experiment"] == name],
            speedups=[speed for speed in speeds if speed.entry["experiment"] == name],
            claims=[claim for claim in claims if claim.rule.experiment == name],
            captions=captions_in(folder / "figures" / name),
            label=quantity_label,
            title=die_title,
            tables=readable_tables,
        )
        files.replace(folder / "report" / f"{name}.html", page)

    maps, maps_left_out = explorable_maps(folder, results, overview_dies)
    heat_map = (folder / "figures/map/heat_map.png").read_bytes() if maps else b""
    page = render(
        "report.html",
        results=results,
        dies=die_lines(results, folder / "tables"),
        skipped=skipped,
        unknown_dies=[name for name in overview_dies if not named_dies(results, [name])],
        maps=maps,
        maps_left_out=maps_left_out,
        heat_map=base64.b64encode(heat_map).decode(),
        claims=claims,
        standings=standings(claims),
        findings=findings,
        speedups=speeds,
        specs=[describe(name) for name in experiments],
        included=experiments,
        left_out=[name for name in NAMES if name not in experiments],
    )
    files.replace(folder / "report.html", page)
