"""Analyse one experiment's observations, and save a model for each die and run among them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from l2atlas.errors import AtlasError, NotSupportedError
from l2atlas.experiments import describe, load_part
from l2atlas.experiments.findings import MEASURED_HERE, SHIPPED, Findings, GpuFacts, Result
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.compared_dies import grouped
from l2atlas.observations import catalog, store
from l2atlas.pipeline import layout
from l2atlas.pipeline.state import receipts
from l2atlas.report.statements import with_statements
from l2atlas.settings import Section

_BUSY = "Another process was using the GPU during this measurement, so it may be distorted."


def analyse(experiment: str, analysis: dict[str, Any], seed: int, observations: list[Path]) -> None:
    """Snakemake runs nothing after a failed job, so a refusal is saved as the die's model."""
    settings = describe(experiment).settings.model_validate({"analysis": analysis}).analysis

    def model_of(observation: Path) -> Path:
        key = catalog.Key.of(store.read_header(observation).provenance)
        return Path(layout.model(experiment).format(device=key.device, run=key.run))

    for model, raw in grouped(map(receipts.observation_of, observations), model_of).items():
        analyse_die(experiment, settings, seed, raw).save(model)


def analyse_die(experiment: str, settings: Section, seed: int, raw: Sequence[Path]) -> Result:
    """Observations that the analysis refuses give a failed result."""
    read = [store.read(path) for path in raw]
    read.sort(key=lambda o: (o.provenance.repeat, o.provenance.experiment))
    # If `repeats` was lowered and a setting changed, the later repeats still have the old one.
    first = {o.provenance.experiment: o.provenance.settings for o in reversed(read)}
    observations = [o for o in read if o.provenance.settings == first[o.provenance.experiment]]
    by_experiment = grouped(observations, lambda o: o.provenance.experiment)
    provenances = [observation.provenance for observation in observations]

    findings, failed = Findings(), False
    unsupported = next((p.unsupported for p in provenances if p.unsupported), None)
    if not unsupported:
        try:
            job = AnalysisJob(experiment, by_experiment, settings, seed)
            findings = with_statements(load_part(experiment, "analysis").analyse(job), experiment)
        except NotSupportedError as reason:
            unsupported = str(reason)
        except (AtlasError, LookupError, TypeError, ValueError) as error:
            # One odd observation must not cost the other dies their report.
            unsupported, failed = str(error) if isinstance(error, AtlasError) else repr(error), True
    disturbed = _BUSY if any(p.busy for p in provenances) else None
    if disturbed:
        findings = Findings.joined([Findings(statements=[disturbed]), findings])
    return Result(
        experiment=experiment,
        device=provenances[0].device.name,
        run=provenances[0].run,
        origin=SHIPPED if all(map(catalog.is_shipped, raw)) else MEASURED_HERE,
        findings=findings,
        gpu=cast(GpuFacts, vars(provenances[0].device)),
        observations=[observation.header.standard_path.name for observation in observations],
        time=max(p.time for p in provenances),
        unsupported=unsupported,
        failed=failed,
        disturbed=disturbed,
        analysis_settings=settings.model_dump() | {"seed": seed},
    )
