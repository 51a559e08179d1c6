"""A tiny map's results, and the tables that the workflow writes of them."""

import l2atlas
from l2atlas.experiments.findings import Findings, Quantity, Result
from l2atlas.report.summary import write_summary
from l2atlas.report.tables import write_experiment_tables

LOADS = [[250.0, 260.0, 270.0], [280.0, None, 300.0]]


def die(device, origin, run="default"):
    findings = Findings(
        [Quantity("slices", "count", 3), Quantity("load_mean", "cycles", None)],
        tables={"fits": [{"rank1_terms": 0, "note": "=SUM(A1)"}]},
        exports={"lines": [{"line": 7}]},
        model={"sms": [0, 4], "cycles": {"load": LOADS, "atomic": [[400.0] * 3] * 2}},
    )
    return Result("map", device, run, origin, findings, {"model": "S1"}, ["map.parquet"])


def written(folder, *results):
    for result in results:
        result.save(folder / "models" / result.device / result.run / "map.json")
    write_experiment_tables("map", results, folder / "tables/map")
    write_summary(results, folder / "tables")
    return l2atlas.load(folder)
