"""How often each method names the right SM, TPC and partition."""

from dataclasses import replace
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Ints
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.sm_identity import methods
from l2atlas.experiments.sm_identity.methods import (
    ANY_PAGES,
    CENTROID,
    FOREST,
    HISTOGRAMS,
    SHUFFLED,
    Guesses,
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

_LEVELS = ("sm", "tpc", "partition")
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
    probes = ProbeTable(columns)
    known_lines = methods.train_histograms(probes, shuffle=None)
    any_pages = methods.train_any_pages(probes)
    control = methods.train_histograms(probes, shuffle=job.rng("shuffle"))
    trials = [
        *methods.histogram_trials(known_lines, probes, facts),
        *methods.any_pages_trials(any_pages, probes, facts),
        *methods.mean_trials(probes, facts, job.settings.trees, job.rng("forests")),
        *(replace(t, method=SHUFFLED) for t in methods.histogram_trials(control, probes, facts)),
    ]
    sms = np.unique(columns["sm"])
    groups = dict(
        zip(_LEVELS, (sms, tpcs_by_numbering(sms), _partitions(probes, sms)), strict=True)
    )
    sweep = [_score(trial, sms, groups) for trial in trials]
    largest = {
        (row["method"], row["pages"]): row
        for row in sorted(sweep, key=lambda row: (row["loads"], row["lines"]))
    }
    chance = {level: _chance(labels) for level, labels in groups.items()}

    quantities = [
        Quantity(name, "fraction", *_estimate(largest.get(key), "sm"))
        for name, key in _HEADLINES.items()
    ]
    same_pages = largest.get((HISTOGRAMS, SAME_PAGES))
    # With one partition there is no wrong answer, and so no score.
    partitioned = same_pages if groups["partition"].any() else None
    quantities += [
        Quantity("sm_accuracy_tpc", "fraction", *_estimate(same_pages, "tpc")),
        Quantity("sm_accuracy_partition", "fraction", *_estimate(partitioned, "partition")),
        *_rejection_quantities(trials),
        Quantity("sm_chance", "fraction", chance["sm"]),
        Quantity("sm_probe_seconds", "s", same_pages["probe_seconds"] if same_pages else None),
        Quantity("sm_training_loads", "count", _training_loads(columns) / len(sms)),
        Quantity("sm_identity_clock_spread", "fraction", _clock_spread(facts)),
    ]
    brief = ("method", "pages", "lines", "loads", *_LEVELS)
    table = [{k: largest[key][k] for k in brief} for key in _HEADLINES.values() if key in largest]
    return Findings(
        quantities=quantities,
        tables={"accuracy": [*table, {"method": "chance"} | chance]},
        exports={"sweep": sweep},
        model={
            HISTOGRAMS: known_lines,
            ANY_PAGES: any_pages,
            "sm_mhz": _clocks(facts),
            "no_shared_pages": facts.get("no_shared_pages"),
        },
    )


def _rejection_quantities(trials: list[Guesses]) -> list[Quantity]:
    """How `predict_if_sure` does with the largest probe on other pages."""
    wrong, unsure, seconds = np.zeros(0, np.bool_), np.zeros(0, np.bool_), None
    for trial in sorted(trials, key=lambda trial: (trial.loads, trial.lines)):
        if trial.sure is not None:
            wrong, unsure = trial.sure & (trial.answers != trial.truth), ~trial.sure
            seconds = trial.seconds
    return [
        Quantity("sm_wrong_if_sure", "fraction", *share_interval(wrong)),
        Quantity("sm_unsure", "fraction", *share_interval(unsure)),
        Quantity("sm_probe_seconds_other_pages", "s", seconds),
    ]


def _training_loads(columns: Columns) -> int:
    """Single loads behind the histograms of known lines, over all SMs."""
    rows = (columns["part"] == TRAINING) & (columns["kind"] == HISTOGRAM)
    return int(columns["value"][rows].sum())


def _clock_spread(facts: dict[str, Any]) -> float | None:
    """Between training and the test on the same pages."""
    if SAME_PAGES not in facts:
        return None
    clocks = [_histogram_mhz(facts[part]) for part in (TRAINING, SAME_PAGES)]
    return float(np.ptp(clocks) / max(clocks))


def _clocks(facts: dict[str, Any]) -> list[float]:
    """Every SM clock that was recorded, in MHz."""
    parts = [facts[part] for part in (TRAINING, SAME_PAGES, OTHER_PAGES) if part in facts]
    return [mhz for part in parts for mhz in (_histogram_mhz(part), part["sm_mhz"])]


def _histogram_mhz(facts: dict[str, Any]) -> float:
    """Some observations hold only the clock of each part's last timing."""
    return float(facts.get("histogram_mhz", facts["sm_mhz"]))


def _partitions(probes: ProbeTable, sms: Ints) -> Ints:
    """The partition of each SM; an SM that was not timed gets its neighbour's."""
    atomics = probes.training(ATOMICS)
    timed = np.minimum(np.searchsorted(atomics.sms, sms - sms % 2), len(atomics.sms) - 1)
    return find_partitions(atomics.values[..., 0]).of_sm[timed]


def _chance(labels: Ints) -> float:
    """The accuracy of naming an SM at random."""
    return float(np.mean(labels[:, None] == labels))


def _score(trial: Guesses, sms: Ints, groups: dict[str, Ints]) -> dict[str, Any]:
    row: dict[str, Any] = {
        "method": trial.method,
        "pages": trial.pages,
        "lines": trial.lines,
        "loads": trial.loads,
        "probe_seconds": trial.seconds,
        "probes": len(trial.truth),
    }
    truth, answers = np.searchsorted(sms, [trial.truth, trial.answers])
    for level, labels in groups.items():
        estimate = share_interval(labels[truth] == labels[answers])
        row |= dict(zip((level, f"{level}_low", f"{level}_high"), estimate, strict=True))
    return row


def _estimate(row: dict[str, Any] | None, level: str) -> list[float | None]:
    return [row[level + end] if row else None for end in ("", "_low", "_high")]
