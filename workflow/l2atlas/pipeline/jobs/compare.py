"""Set one experiment's dies beside each other."""

from pathlib import Path
from typing import Any

from l2atlas.experiments import describe, load_part
from l2atlas.experiments.findings import ALL, GpuFacts, Result, in_reading_order
from l2atlas.report.statements import with_statements


def compare(experiment: str, analysis: dict[str, Any], models: list[Path], model: Path) -> None:
    settings = describe(experiment).settings.model_validate({"analysis": analysis}).analysis
    dies = [die for die in in_reading_order(map(Result.load, models)) if not die.unsupported]
    findings = load_part(experiment, "fleet").combine(dies, settings)
    findings = with_statements(findings, experiment, "fleet")
    origin = " and ".join(sorted({die.origin for die in dies}))
    products = {die.gpu["model"] for die in dies}
    gpu = GpuFacts(model=products.pop()) if len(products) == 1 else GpuFacts()
    names = ", ".join(die.name for die in dies if die.disturbed)
    disturbed = f"Among these runs, some were disturbed: {names}." if names else None
    Result(
        experiment, ALL, ALL, origin, findings, gpu, disturbed=disturbed, analysis_settings=analysis
    ).save(model)
