"""One die's table of answers."""

from l2atlas.experiments.findings import Findings
from l2atlas.experiments.hierarchy.answers import Sheet
from l2atlas.experiments.hierarchy.hits import Hits
from l2atlas.experiments.hierarchy.questions import eviction, fills, ladder, stalls, stores
from l2atlas.experiments.hierarchy.readings import Readings
from l2atlas.experiments.hierarchy.spec import Analysis
from l2atlas.experiments.hierarchy.walks import read_walks
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.observations.pooling import pooled


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    readings, settings = Readings(pooled(job.observations, "round")), job.settings
    hits = Hits(readings, settings.decisive_share)
    walks = {cache: read_walks(readings, cache) for cache in ("l1", "l2")}

    sheet = Sheet()
    ladder.latencies(sheet, readings, hits, walks["l2"], settings.equal_within)
    ladder.throughputs(sheet, readings, settings.equal_within)
    for cache in walks:
        fills.fill_size(sheet, readings, hits, cache)
        fills.second_trip(sheet, readings, hits, cache)
    stores.store_policy(sheet, readings, hits)
    for cache in walks:
        eviction.replacement_policy(sheet, walks[cache], cache, settings)
    stalls.spread_cost(sheet, readings, settings.equal_within)
    stalls.row_sums(sheet, readings, job.observations[0].provenance.device.sms)
    sheet.add("inconclusive", "count", sheet.inconclusive)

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
