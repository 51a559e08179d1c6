"""The few findings that open the report."""

from collections.abc import Sequence

from l2atlas.experiments.findings import Result
from l2atlas.report.groups import short_model
from l2atlas.report.takeaways.evidence import Evidence, Takeaway, take_away
from l2atlas.report.verdicts.outcomes import DIFFERS, HOLDS, NOT_TESTED, Claim
from l2atlas.report.wording import counted, listed, span

_GOOD_FIT = 0.95  # R², for the words "follows wire distance".
_GOOD_HASH = 0.99  # Share of lines, for the words "gives each line's slice".


def key_findings(results: Sequence[Result], claims: Sequence[Claim]) -> list[Takeaway]:
    """The user's own GPU first."""
    topics = [
        _latency,
        _partitions,
        _slice_hash,
        _bandwidth,
        _additive_model,
        _wire_distance,
        _identity,
    ]
    return take_away(results, topics, claims)


def _outcome(dies: Evidence, claim: str) -> str:
    """As for one model: a die that differs outweighs those that hold."""
    verdicts = {group.verdict for group in dies.verdicts(claim)}
    return next((own for own in (DIFFERS, HOLDS) if own in verdicts), NOT_TESTED)


def _latency(dies: Evidence) -> Takeaway | None:
    if not dies.has("load_min", "load_max", "sm_mean_spread"):
        return None
    fastest, slowest = min(dies.values("load_min")), max(dies.values("load_max"))
    depends = ", depending on the SM and the address" * (_outcome(dies, "nonuniform") == HOLDS)
    at_least = (
        "" if dies.has("slices_resolved") and all(dies.values("slices_resolved")) else "at least "
    )
    return dies.takeaway(
        "map",
        f"An L2 hit takes {span([round(fastest), round(slowest)], 'cycles')}{depends}.",
        f"On average the slowest SM waits {dies.span('sm_mean_spread')} longer than the fastest.",
        f"Timing counts L2's slices (the banks that addresses hash to): {at_least}"
        f"{dies.span_by_model('slices')}."
        if dies.has("slices")
        else "Timing did not settle the number of L2 slices.",
    )


def _partitions(dies: Evidence) -> Takeaway | None:
    if not dies.has("partitions", "atomic_near"):
        return None
    near = dies.span("atomic_near")
    capacity = (
        f"One SM keeps the lowest L2 latency up to {dies.span_by_model('near_capacity_bytes')}."
        if dies.has("near_capacity_bytes")
        else ""
    )
    if not dies.has("atomic_far"):
        headline = "Timing shows L2 as one partition."
        return dies.takeaway("map", headline, f"An atomic takes {near} on average.", capacity)
    return dies.takeaway(
        "map",
        f"L2 is split into {dies.span('partitions')} partitions, and each SM is near one.",
        f"An atomic takes {near} in the near partition and {dies.span('atomic_far')} in a far one.",
        capacity,
    )


def _slice_hash(dies: Evidence) -> Takeaway | None:
    right, shuffled = "slice_hash_accuracy", "slice_hash_accuracy_shuffled"
    if not dies.has(right, shuffled):
        return None
    gives = "gives" if min(dies.values(right)) >= _GOOD_HASH else "does not always give"
    return dies.takeaway(
        "slice_hash",
        f"A learned hash {gives} each line's slice.",
        f"Given {dies.span('slice_hash_lines_per_page')} timed in each page, the hash is right for "
        f"{dies.span(right)} of the lines tested (shuffled: {dies.span(shuffled)}).",
        subject="slices",
    )


def _bandwidth(dies: Evidence) -> Takeaway | None:
    link = "bandwidth_between_partitions_one_way"
    if not dies.has("bandwidth_slice", "bandwidth_l2"):
        return None
    return dies.takeaway(
        "bandwidth",
        f"One slice delivers {dies.span('bandwidth_slice')}.",
        f"All of L2 delivers {dies.span('bandwidth_l2')}"
        + f", and the link between partitions {dies.span(link)} each way" * dies.has(link)
        + ".",
        subject="slices",
    )


def _additive_model(dies: Evidence) -> Takeaway | None:
    if not dies.has("r2_additive", "r2_rank1"):
        return None
    headline = {
        HOLDS: "Latency is a delay for the SM plus one for the slice, as on the paper's L40.",
        DIFFERS: "Unlike on the paper's L40, latency is not a delay for the SM plus one for the "
        "slice.",
        NOT_TESTED: "These maps leave open whether latency is a delay for the SM plus one for the "
        "slice.",
    }[_outcome(dies, "additive")]
    published = {claim.name: claim.published for claim in dies.claims}
    return dies.takeaway(
        "map",
        headline,
        f"That sum reaches {dies.span('r2_additive')}, where 1 is perfect (published: "
        f"{published['additive']}). Adding an SM's factor times a slice's (a rank-1 term) gives "
        f"{dies.span('r2_rank1')} (published: {published['rank1']}).",
        f"The two halves of the SMs correlate at {dies.span('halves_r')} (published: "
        f"{published['symmetry']})."
        if dies.has("halves_r")
        else "",
        subject="models",
    )


def _wire_distance(dies: Evidence) -> Takeaway | None:
    if not dies.has("r2_distance", "r2_cells_rank1", "r2_cells_rank3", "r2_distance_null"):
        return None
    beats = [
        *dies.exceeds("r2_distance", "r2_cells_rank1"),
        *dies.exceeds("r2_distance", "r2_distance_null"),
    ]
    fits = all(beats) and min(dies.values("r2_distance")) >= _GOOD_FIT
    return dies.takeaway(
        "topology",
        "Latency is consistent with the length of the wire from SM to slice."
        if fits
        else "These maps do not single out wire distance as the cause.",
        "Fitted to each partition, a floor plan predicts unseen latencies with "
        f"{dies.span('r2_distance')}, but fits even a map with no geometry at "
        f"{dies.span('r2_distance_null')}; a sum reaches {dies.span('r2_cells_rank1')} with one "
        f"rank-1 term and {dies.span('r2_cells_rank3')} with three.",
        subject="models",
    )


def _identity(dies: Evidence) -> Takeaway | None:
    cards = [group for group in dies.verdicts("die_identity") if group.verdict != NOT_TESTED]
    if not dies.has("sm_accuracy") and not cards:
        return None
    outcomes = {
        "the SM that runs a probe": _outcome(dies, "sm_identity"),
        "each of these cards": _outcome(dies, "die_identity"),
    }
    clauses = [
        f"{verb} {', and '.join(told)}"
        for verdict, verb in ((HOLDS, "identifies"), (DIFFERS, "does not always identify"))
        if (told := [what for what, own in outcomes.items() if own == verdict])
    ]
    margins = [
        f"{group.value} among {counted(len(group.dies), short_model(group.model) + ' card')}"
        for group in cards
    ]
    return dies.takeaway(
        "sm_identity" if dies.has("sm_accuracy") else "die_identity",
        f"Timing alone {', but '.join(clauses)}."
        if clauses
        else "These runs leave open whether timing identifies the SM that runs a probe.",
        _sm_accuracy(dies),
        "Taking two maps of one card as 1x, two cards differ by at least "
        f"{listed(margins)}. Cards with the same units switched off cannot be told apart."
        if margins
        else "",
    )


def _sm_accuracy(dies: Evidence) -> str:
    if not dies.has("sm_accuracy"):
        return ""
    clauses = {
        "sm_accuracy": "Our probe names the SM {} of the time",
        "sm_accuracy_other_pages": ", and a longer one {} on memory it was not trained on",
        "sm_accuracy_means": ". Our reconstruction of the paper's classifier reaches {}",
    }
    return "".join(text.format(dies.span(q)) for q, text in clauses.items() if dies.has(q)) + "."
