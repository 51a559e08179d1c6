"""Run every question's measurements, round after round."""

from collections.abc import Iterator

import numpy as np

from l2atlas.arrays import select_rows, stack_rows
from l2atlas.experiments.hierarchy.probes import eviction, fills, ladder, stalls, stores
from l2atlas.experiments.hierarchy.probes.bench import Bench
from l2atlas.experiments.hierarchy.spec import Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.gpu.clock import settle_clock
from l2atlas.progress import track

_QUESTIONS = (ladder, fills, stores, eviction, stalls)


def probe(job: ProbeJob[Settings]) -> Iterator[Measurement]:
    bench = Bench(job)
    settle_clock(job.gpu, job.timing.clock_tolerance)
    parts = []
    for number in track(range(job.settings.rounds), "hierarchy rounds"):
        bench.round = number
        parts += [rows for question in _QUESTIONS for rows in question.measure(bench)]
    table = stack_rows(parts)
    # Runs of equal keys compress best.
    order = np.lexsort((table["round"], table["setting"], table["case"], table["test"]))
    yield Measurement(select_rows(table, order), {"sm": bench.sm})
