"""One die's table of answers."""

from l2atlas.experiments.findings import Findings
from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.questions import eviction, ladder, scripts, stalls
from l2atlas.experiments.hierarchy.readings import Hits, Readings, Walks
from l2atlas.experiments.hierarchy.spec import Analysis
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.observations.pooling import pooled


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    readings, settings = Readings(pooled(job.observations, "round")), job.settings
    hits = Hits(readings, settings.decisive_share)
    walks = {cache: Walks(readings, f"walk_{cache}") for cache in ("l1", "l2")}

    sheet = Sheet()
    ladder.latencies(sheet, readings, hits, walks["l2"], settings.equal_within)
    ladder.throughputs(sheet, readings, settings.equal_within)
    for cache in walks:
        scripts.fill_size(sheet, readings, hits, cache)
        scripts.second_trip(sheet, readings, hits, cache)
    scripts.store_policy(sheet, readings, hits)
    for cache in walks:
        eviction.replacement_policy(sheet, walks[cache], cache, settings)
    stalls.spread_cost(sheet, readings, settings.equal_within)
    stalls.row_sums(sheet, readings, job.observations[0].provenance.device.sms)
    sheet.add("inconclusive", "count", sum(a["answer"] == "inconclusive" for a in sheet.answers))

    levels = [
        {"unit": unit} | {row["level"]: row[unit] for row in sheet.model["ladder"]}
        for unit in ("cycles", "ns")
    ]
    return Findings(
        quantities=sheet.quantities,
        tables={"ladder": levels},
        exports={"answers": sheet.answers},
        model=sheet.model,
    )
