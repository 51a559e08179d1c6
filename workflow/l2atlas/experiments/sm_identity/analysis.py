"""How often each method names the right SM, TPC and partition."""

from typing import Any

import numpy as np

from l2atlas.arrays import Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.sm_identity import methods
from l2atlas.experiments.sm_identity.methods import (
    ANY_PAGES,
    CENTROID,
    FOREST,
    HISTOGRAMS,
    SHUFFLED,
)
from l2atlas.experiments.sm_identity.probes_by_sm import ProbeTable
from l2atlas.experiments.sm_identity.spec import (
    ATOMICS,
    HISTOGRAM,
    OTHER_PAGES,
    SAME_PAGES,
    TRAINING,
    Analysis,
)
from l2atlas.models.accuracy import share_interval
from l2atlas.models.geometry.sm_groups import tpcs_by_numbering
from l2atlas.models.slices.partitions import find_partitions

# Each headline is its method's largest probe, never the one that happened to score best.
_HEADLINES = {
    "sm_accuracy": (HISTOGRAMS, SAME_PAGES),
    "sm_accuracy_other_pages": (ANY_PAGES, OTHER_PAGES),
    "sm_accuracy_means": (FOREST, SAME_PAGES),
    "sm_accuracy_centroid": (CENTROID, SAME_PAGES),
    "sm_accuracy_histograms_other_pages": (HISTOGRAMS, OTHER_PAGES),
    "sm_accuracy_means_other_pages": (FOREST, OTHER_PAGES),
    "sm_accuracy_shuffled": (SHUFFLED, SAME_PAGES),
}


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    columns, facts = job.observations[0].columns, job.observations[0].provenance.facts
    table = ProbeTable(columns)
    known_lines, any_pages = methods.train_histograms(table, None), methods.train_any_pages(table)
    control = methods.train_histograms(table, shuffle=job.rng("shuffle"))
    trials = [
        *methods.histogram_trials(HISTOGRAMS, known_lines, table.tests(HISTOGRAM)),
        *methods.any_pages_trials(any_pages, table),
        *methods.mean_trials(table, job.settings.trees, job.rng("forests")),
        *methods.histogram_trials(SHUFFLED, control, table.by_loads(SAME_PAGES, HISTOGRAM)[-1:]),
    ]
    sms = np.unique(columns["sm"])
    groups = {"sm": sms, "tpc": tpcs_by_numbering(sms), "partition": _partitions(table, sms)}
    sweep = [_score(trial, facts, groups) for trial in trials]
    largest = {(row["method"], row["pages"]): row for row in sweep}  # Sizes come in rising order.
    chance = {level: np.mean(labels[:, None] == labels) for level, labels in groups.items()}

    def accuracy(name: str, row: dict[str, Any], level: str = "sm") -> Quantity:
        return Quantity(name, "fraction", *(row.get(level + end) for end in ("", "_low", "_high")))

    same, other = (largest.get(_HEADLINES[f"sm_accuracy{end}"], {}) for end in ("", "_other_pages"))
    wrong = unsure = np.zeros(0, np.bool_)
    for _, probes, answers, sure in trials:
        if sure is not None:
            wrong, unsure = sure & (answers != probes.sms), ~sure
    # Some observations hold only the clock of each part's last timing.
    parts = {part: facts[part] for part in (TRAINING, SAME_PAGES, OTHER_PAGES) if part in facts}
    mhz = {part: found.get("histogram_mhz", found["sm_mhz"]) for part, found in parts.items()}
    clocks = [mhz[part] for part in mhz if part != OTHER_PAGES]
    spread = np.ptp(clocks) / max(clocks) if SAME_PAGES in mhz else None
    is_training = (columns["part"] == TRAINING) & (columns["kind"] == HISTOGRAM)
    quantities = [
        *(accuracy(name, largest.get(key, {})) for name, key in _HEADLINES.items()),
        accuracy("sm_accuracy_tpc", same, "tpc"),
        # With one partition there is no wrong answer, and so no score.
        accuracy("sm_accuracy_partition", same if groups["partition"].any() else {}, "partition"),
        Quantity("sm_wrong_if_sure", "fraction", *share_interval(wrong)),
        Quantity("sm_unsure", "fraction", *share_interval(unsure)),
        Quantity("sm_probe_seconds_other_pages", "s", other.get("probe_seconds")),
        Quantity("sm_chance", "fraction", float(chance["sm"])),
        Quantity("sm_probe_seconds", "s", same.get("probe_seconds")),
        Quantity("sm_training_loads", "count", columns["value"][is_training].sum() / len(sms)),
        Quantity("sm_identity_clock_spread", "fraction", spread),
    ]
    brief = ("method", "pages", "lines", "loads", *groups)
    rows = [{k: largest[key][k] for k in brief} for key in _HEADLINES.values() if key in largest]
    return Findings(
        quantities=quantities,
        tables={"accuracy": [*rows, {"method": "chance"} | chance]},
        exports={"sweep": sweep},
        model={
            HISTOGRAMS: known_lines,
            ANY_PAGES: any_pages,
            "sm_mhz": [clock for part in parts for clock in (mhz[part], parts[part]["sm_mhz"])],
            "no_shared_pages": facts.get("no_shared_pages"),
        },
    )


def _partitions(table: ProbeTable, sms: Ints) -> Ints:
    """The partition of each SM; an SM that was not timed gets its neighbour's."""
    atomics = table.training(ATOMICS)
    timed = np.minimum(np.searchsorted(atomics.sms, sms - sms % 2), len(atomics.sms) - 1)
    return find_partitions(atomics.values[..., 0]).of_sm[timed]


def _score(trial: methods.Trial, facts: dict[str, Any], groups: dict[str, Ints]) -> dict[str, Any]:
    probes, timing = trial.probes, facts[trial.probes.part]
    count, lines, _ = probes.values.shape
    seconds = lines * (probes.loads + timing["warm_up_loads"]) * timing["ns_per_single_load"] / 1e9
    if trial.method in (FOREST, CENTROID):  # Their values are the cycles of whole chains.
        seconds = probes.values.sum() / count / timing["sm_mhz"] / 1e6
    row: dict[str, Any] = {"method": trial.method, "pages": probes.part, "lines": lines}
    row |= {"loads": probes.loads, "probe_seconds": seconds, "probes": count}
    truth, answers = np.searchsorted(groups["sm"], [probes.sms, trial.answers])
    for level, labels in groups.items():
        estimate = share_interval(labels[truth] == labels[answers])
        row |= dict(zip((level, f"{level}_low", f"{level}_high"), estimate, strict=True))
    return row
