"""One die's fingerprint, and how it compares with itself in other processes."""

from dataclasses import asdict

from l2atlas.errors import InputError, NotSupportedError
from l2atlas.experiments.die_identity.spec import Analysis
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.slice_maps import SAME_PAGES_R, cell_correlation, map_and_slices
from l2atlas.latency_map import mean_of_known
from l2atlas.models.identity.comparison import Thresholds, compare
from l2atlas.models.identity.fingerprint import Fingerprint


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    observations = job.by_experiment["map"]
    if observations[0].provenance.device.mig:
        raise NotSupportedError("under MIG the UUID names an instance, not a die")
    try:
        latencies, reduced = zip(*map(map_and_slices, observations), strict=True)
        first, *others = map(Fingerprint.of, reduced)
    except InputError as error:
        raise NotSupportedError(str(error)) from error
    thresholds = Thresholds(**job.settings.thresholds.model_dump())
    if thresholds.tolerance(first, first) > first.latency.std():
        raise NotSupportedError(
            f"at {first.noise:.2f} cycles rms of noise, the map would match other floor plans too; "
            "use more launches or loads"
        )
    repeats = [compare(first, other, thresholds) for other in others]

    # For the reconstructed classifier: each launch's mean per SM, with addresses weighted equally.
    launches = [mean_of_known(latency.cycles["load"], axis=2) for latency in latencies]
    partitions = reduced[0].slices.partitions
    model = {
        "near_first_sm": partitions.of_sm == partitions.of_sm[0] if partitions else None,
        "fingerprint": first,
        "repeats": [asdict(repeat) for repeat in repeats],
        "sm_means_by_launch": [means.round(4) for means in launches],
    }
    if not repeats:
        return Findings(model=model)
    worst = max(repeats, key=lambda repeat: repeat.residual_cycles)
    on_other_pages = [
        repeat.residual_cycles
        for repeat, latency in zip(repeats, latencies[1:], strict=True)
        if not cell_correlation(latencies[0], latency) > SAME_PAGES_R
    ]
    return Findings(
        [
            Quantity("same_die_residual", "cycles", worst.residual_cycles),
            Quantity("same_die_threshold", "cycles", worst.threshold_cycles),
            Quantity("other_pages_residual", "cycles", max(on_other_pages, default=None)),
        ],
        model=model,
    )
