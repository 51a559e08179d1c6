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
_SAME_CLOCK = 0.002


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
    ours = largest.get((HISTOGRAMS, SAME_PAGES))
    # With one partition there is no wrong answer, and so no score.
    partitioned = ours if groups["partition"].any() else None
    quantities += [
        Quantity("sm_accuracy_tpc", "fraction", *_estimate(ours, "tpc")),
        Quantity("sm_accuracy_partition", "fraction", *_estimate(partitioned, "partition")),
        Quantity("sm_chance", "fraction", chance["sm"]),
        Quantity("sm_probe_seconds", "s", ours["probe_seconds"] if ours else None),
        Quantity("sm_training_loads", "count", _training_loads(columns) / len(sms)),
        Quantity("sm_identity_clock_spread", "fraction", _clock_spread(facts)),
    ]
    brief = ("method", "pages", "lines", "loads", *_LEVELS)
    table = [{k: largest[key][k] for k in brief} for key in _HEADLINES.values() if key in largest]
    return Findings(
        quantities,
        _statements(largest, facts, chance["sm"]),
        tables={"accuracy": [*table, {"method": "chance"} | chance]},
        exports={"sweep": sweep},
        model={HISTOGRAMS: known_lines, ANY_PAGES: any_pages},
    )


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


def _histogram_mhz(facts: dict[str, Any]) -> float:
    """Some observations hold only the clock of each part's last timing."""
    return float(facts.get("histogram_mhz", facts["sm_mhz"]))


def _partitions(probes: ProbeTable, sms: Ints) -> Ints:
    """The partition of each SM; one whose turn stayed bad is taken to be like its neighbour."""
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


def _statements(
    largest: dict[tuple[str, str], dict[str, Any]], facts: dict[str, Any], chance: float
) -> list[str]:
    statements = []
    if SAME_PAGES not in facts:
        statements.append(f"The same physical pages were not tested: {facts['no_shared_pages']}.")
    if ours := largest.get((HISTOGRAMS, SAME_PAGES)):
        statements.append(
            f"On the memory that it was trained on, a probe of {1e6 * ours['probe_seconds']:.0f} "
            f"µs names its SM in {ours['sm']:.1%} of {ours['probes']} tries, from histograms of "
            f"single loads. A guess would be right in {chance:.1%}, and training on shuffled "
            f"labels gives {largest[SHUFFLED, SAME_PAGES]['sm']:.1%}."
        )
    if forest := largest.get((FOREST, SAME_PAGES)):
        statements.append(
            "Our reconstruction of the paper's classifier, a random forest on mean latencies, "
            f"names the SM in {forest['sm']:.1%}, and its TPC (a pair of SMs) in "
            f"{forest['tpc']:.1%}."
        )
    by_offset = [largest.get((method, OTHER_PAGES)) for method in (HISTOGRAMS, FOREST)]
    if scores := [row["sm"] for row in by_offset if row]:
        statements.append(
            "On other physical pages the same offsets lie in other slices, and methods that know "
            f"lines by their offsets reach {max(scores):.1%} with their longest probe."
        )
    if anywhere := largest.get((ANY_PAGES, OTHER_PAGES)):
        statements.append(
            "Our any-pages model learns slices instead. On other pages it names the SM in "
            f"{anywhere['sm']:.1%}, with a probe of {1e3 * anywhere['probe_seconds']:.1f} ms."
        )
    parts = [facts[part] for part in (TRAINING, SAME_PAGES, OTHER_PAGES) if part in facts]
    clocks = [mhz for part in parts for mhz in (_histogram_mhz(part), part["sm_mhz"])]
    if np.ptp(clocks) > _SAME_CLOCK * max(clocks):
        statements.append(
            f"The SM clock ranged from {min(clocks):.0f} to {max(clocks):.0f} MHz between training "
            "and the tests. Our two methods fit that out; the forest does not."
        )
    return statements
