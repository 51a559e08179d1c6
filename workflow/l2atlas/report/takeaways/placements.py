"""Each way to place work by the map, weighed against the best way to do without."""

from dataclasses import dataclass

from l2atlas.experiments.locality.spec import CASES, HEADLINE_BATCH, Case
from l2atlas.report.takeaways.evidence import Evidence, Takeaway
from l2atlas.report.wording import counted, listed, on_dies, sentence, span, time_change
from l2atlas.sizes import MIB

_OPERATIONS = {"load": "loads", "atomic": "atomics"}
_EXAMPLES = {
    "sharded_counters": "sharded counters",
    "list_lookups": "list look-ups",
    "list_lookups_small": "list look-ups",
}
_READY_KERNELS = {
    "take": "look-ups",
    "scatter_add": "scatter-adds",
    "embedding_bag": "embedding bags",
}
_LEAST_GAIN = 0.01  # Of the time. The claim about makespan has the same bar.


@dataclass(frozen=True)
class Weighed:
    gains: bool
    takeaway: Takeaway
    step: str = ""  # What follows from it for the reader's own kernel.


def _least(dies: Evidence, name: str) -> float:
    """Over the dies, and by the low end of each interval. 0 if none has it."""
    ends = (own.value if own.low is None else own.low for own in dies.quantities(name))
    return min((end or 0 for end in ends), default=0)


def _saves(dies: Evidence, cut: str) -> bool:
    return _least(dies, cut) > _LEAST_GAIN


def _beats_queue(dies: Evidence, cut: str, queue: str) -> bool:
    return _saves(dies, cut) and all(dies.exceeds(cut, queue))


def _change(dies: Evidence, cut: str) -> str:
    return time_change(dies.values(cut))


def _band(case: Case) -> str:
    return "{:g} to {:g} x L2".format(*case.band)


def _ready_kernels(dies: Evidence) -> Weighed | None:
    timed = [case for case in CASES if dies.has(case.quantity)]
    if not timed:
        return None
    faster = [case for case in timed if _least(dies, case.quantity) > 1 / (1 - _LEAST_GAIN)]
    speeds = listed(
        f"{dies.span(case.quantity)} for {_READY_KERNELS[case.op]} "
        f"({'tables of ' * (case is timed[0])}{_band(case)})"
        for case in timed
    )
    takeaway = dies.takeaway(
        "locality",
        "On some tables near the size of L2, keeping to a partition speeds up "
        f"{listed(_READY_KERNELS[case.op] for case in faster)}."
        if faster
        else "Kernels that keep to their L2 partition do not reliably gain.",
        f"With {HEADLINE_BATCH:,} random indices a call, the median speed of `l2atlas.ops` against "
        f"the best kernel with no map is {speeds}.",
        f"Over all sizes tried, the worst is {dies.span('locality_worst_speedup')}."
        if dies.has("locality_worst_speedup")
        else "",
    )
    if not faster:
        return Weighed(False, takeaway)
    uses = listed(f"`l2atlas.ops.{case.op}` on tables of {_band(case)}" for case in faster)
    return Weighed(True, takeaway, f"Try {uses} (`docs/library.md`).")


def _few_threads(dies: Evidence) -> Weighed | None:
    against_queue = {op: f"makespan_cut_{op}_against_queue" for op in _OPERATIONS}
    if not dies.has("makespan_cut_load", "makespan_cut_atomic", *against_queue.values()):
        return None
    gaining = [
        words
        for op, words in _OPERATIONS.items()
        if _saves(dies, f"makespan_cut_{op}") and _saves(dies, against_queue[op])
    ]
    takeaway = dies.takeaway(
        "makespan",
        "With one thread per SM, sending each task to an SM near its data "
        + (f"speeds up chains of {listed(gaining)}." if gaining else "does not reliably gain."),
        f"Loads take {_change(dies, 'makespan_cut_load')} time than if all SMs get equally many "
        f"tasks, and atomics {_change(dies, 'makespan_cut_atomic')}.",
        "Against a plain queue, where SMs draw tasks from a counter and need no map, that is "
        f"{_change(dies, against_queue['load'])} and {_change(dies, against_queue['atomic'])}.",
    )
    step = (
        "If a kernel waits on chains of dependent accesses and runs for long, map its buffer and "
        "plan its tasks with `l2atlas.placement` (`docs/slice-plans.md`)."
    )
    return Weighed(bool(gaining), takeaway, step * bool(gaining))


def _full_occupancy(dies: Evidence, op: str) -> Weighed | None:
    near = f"makespan_cut_{op}_full_occupancy"
    spread, queue, words = f"{near}_spread", f"{near}_queue", f"chains of {_OPERATIONS[op]}"
    size, threads = "makespan_working_set_bytes", "makespan_full_occupancy_threads"
    if not dies.has(near, spread, queue, size, threads):
        return None
    mebibytes = span((own / MIB for own in dies.values(size)), "MiB")
    gains = False
    if _beats_queue(dies, near, queue):
        gains, outcome = True, f"{words} gain from running on the SMs nearest to their data"
    elif _beats_queue(dies, spread, queue):
        gains, outcome = True, f"{words} gain from keeping to their partition"
    elif _beats_queue(dies, queue, near) and _beats_queue(dies, queue, spread):
        outcome = f"a plain queue beats the map for {words}"
    else:
        outcome = f"the map does not reliably gain for {words}"
    takeaway = dies.takeaway(
        "makespan",
        f"At full occupancy, {outcome}.",
        f"{_OPERATIONS[op].capitalize()} ({dies.span(threads)} threads per SM, {mebibytes}) take "
        f"{_change(dies, spread)} time than an equal split if kept to their partition, "
        f"{_change(dies, near)} on their nearest SMs, and {_change(dies, queue)} with a queue.",
        subject="full occupancy",
    )
    return Weighed(gains, takeaway)


def _atomics_at_full_occupancy(dies: Evidence) -> Weighed | None:
    return _full_occupancy(dies, "atomic")


def _loads_at_full_occupancy(dies: Evidence) -> Weighed | None:
    return _full_occupancy(dies, "load")


def _papers_policy(dies: Evidence) -> Weighed | None:
    weighted, queue = "makespan_cut_weighted", "makespan_cut_queue"
    if not (queue_wins := dies.exceeds(queue, weighted)):
        return None
    gains = _beats_queue(dies, weighted, queue)
    if gains:
        outcome = f"beats a plain queue{on_dies([True] * len(queue_wins))}"
    elif any(queue_wins):
        outcome = f"loses to a plain queue{on_dies(queue_wins)}"
    else:
        outcome = "does not reliably gain"
    takeaway = dies.takeaway(
        "makespan",
        f"More work for faster SMs, which is how we read the paper's policy, {outcome}.",
        f"With one thread per SM it takes {_change(dies, weighted)} time than an equal split, "
        f"and the queue {_change(dies, queue)}.",
        f"On {counted(close, 'die')} their intervals overlap."
        if (close := sum(dies.overlaps(weighted, queue)))
        else "",
    )
    step = "To balance uneven SMs, let them draw tasks from an atomic counter before you map."
    return Weighed(gains, takeaway, step * any(queue_wins))


def _examples(dies: Evidence) -> Weighed | None:
    """Never a gain outright: a map must be paid for first."""
    fairly_raced = dies.without(*(f"{name}_weak_baseline" for name in _EXAMPLES))
    if fairly_raced.quantities(*(f"{name}_cut" for name in _EXAMPLES)):
        dies = fairly_raced
    timed = [name for name in _EXAMPLES if dies.has(f"{name}_cut", f"{name}_bytes")]
    if not timed:
        return None
    weak = [name for name in timed if any(dies.values(f"{name}_weak_baseline"))]
    repaid = dies.values(*(f"{name}_repaid_runs" for name in timed))
    headline = "The example kernels never repay their set-up"
    if repaid:
        runs = span([float(f"{count:.2g}") for count in repaid], "count")
        headline = f"The example kernels repay their set-up only after {runs} runs"
        headline += " at best" * bool(weak)
        if min(dies.values(*(f"{name}_cut" for name in timed))) <= 0:
            headline += ", or never"
    sentences = []
    if fair := [name for name in timed if name not in weak]:
        sentences.append(f"Against their best versions with no map, {_changes(dies, fair)}.")
    if weak:
        sentences.append(
            f"{sentence(_changes(dies, weak))} But their rival had no cache hints, which flatters "
            "the map."
        )
    return Weighed(False, dies.takeaway("makespan", sentence(headline), *sentences))


def _changes(dies: Evidence, examples: list[str]) -> str:
    return listed(
        f"{_EXAMPLES[name]} on {dies.span(f'{name}_bytes')} take {_change(dies, f'{name}_cut')}"
        + " time" * (name == examples[0])
        for name in examples
    )


TOPICS = (
    _ready_kernels,
    _few_threads,
    _atomics_at_full_occupancy,
    _papers_policy,
    _loads_at_full_occupancy,
    _examples,
)
