"""The structure and rules of L2, and how well the model that they make predicts the GPU."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Ints, Mask, select_rows
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.sets.rules import choose_rules
from l2atlas.experiments.sets.scoring import predict_curve, score_trace
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.models.accuracy import share_interval
from l2atlas.models.cache.address_map import AddressMap
from l2atlas.models.cache.set_hash import UNKNOWN
from l2atlas.models.cache.simulator import Rules
from l2atlas.observations.chases import by_rep, good_rows
from l2atlas.observations.store import Observation
from l2atlas.sizes import LINE_BYTES

_OUTCOMES = ("near_hit", "copy_hit", "far_hit", "near_dram", "far_dram")
_SMALLEST_OVER_L2 = 1 / 8  # Of the capacity curve. The model leaves out L1, which is far smaller.


def analyse(job: AnalysisJob) -> Findings:
    facts, columns = job.observations[0].provenance.facts, job.observations[0].columns

    def part(name: str) -> Columns:
        return select_rows(columns, columns["part"] == name)

    timed = part("reference")
    reference = {name: timed["value"][timed["case"] == name].astype(int) for name in _OUTCOMES}
    persisting = _persisting(part("survivors"))
    rules, policies = choose_rules(part("one_set"), reference, facts["ways"], persisting[0]["ways"])
    size = facts["slices"] * facts["sets"] * facts["ways"] * LINE_BYTES
    chosen = [row["agreement"] for row in policies if row["candidate"] == "model"]
    structure = Findings(
        quantities=[
            Quantity("l2_ways", "count", facts["ways"]),
            Quantity("l2_sets_per_slice", "count", facts["sets"]),
            Quantity("l2_measured_bytes", "bytes", size),
            Quantity("l2_dirty_ways", "count", _dirty_ways(part("dirty"), facts["ways"])),
            Quantity("l2_persisting_ways", "count", rules.persisting_ways),
            Quantity("one_set_accuracy", "fraction", min(chosen)),
        ],
        tables={"policies": policies, "persisting": persisting, "traces": []},
        model={name: facts.get(name) for name in ("slices", "sets", "address_map", "no_hash")}
        | {"rules": asdict(rules)},
    )
    if "no_hash" in facts:
        return structure
    address_map = AddressMap.from_plain(facts["address_map"])
    whole = part("whole_cache")
    right = [
        score_trace(
            address_map,
            rules,
            trace,
            whole["value"][whole["setting"] == number],
            reference,
            job.rng("sets"),
        )
        for number, trace in enumerate(facts["traces"])
    ]
    parts = [
        structure,
        _hash_score(address_map, part("scored_lines")),
        _trace_scores(facts["traces"], right),
        _capacity(address_map, rules, reference, job.by_experiment["capacity"][0]),
    ]
    return Findings.joined(parts)


def _persisting(survivors: Columns) -> list[dict[str, Any]]:
    """The first row is for the set-aside that the driver chose."""
    cases = zip(survivors["case"].tolist(), survivors["setting"].tolist(), strict=True)
    return [
        {"method": case, "set_aside_bytes": size, "ways": int(np.median(survivors["value"][rows]))}
        for case, size in dict.fromkeys(cases)
        for rows in [(survivors["case"] == case) & (survivors["setting"] == size)]
    ]


def _dirty_ways(dirty: Columns, ways: int) -> int | None:
    """A store is written back once this many more have gone to its set."""
    written = [dirty["value"][dirty["setting"] == later].mean() > 0.5 for later in range(ways)]
    return written.count(False) if written == sorted(written) else None


def _hash_score(address_map: AddressMap, lines: Columns) -> Findings:
    labelled = select_rows(lines, lines["value"] != UNKNOWN)
    places = address_map.places(labelled["line"].astype(np.int64) * LINE_BYTES)
    predicted = np.where(labelled["setting"], places.copy, places.home) % address_map.sets
    return Findings(
        quantities=[
            Quantity(
                "set_hash_accuracy", "fraction", *share_interval(predicted == labelled["value"])
            ),
            Quantity("set_hash_scored", "count", len(predicted)),
            Quantity("set_hash_unlabelled", "count", len(lines["value"]) - len(predicted)),
        ]
    )


def _trace_scores(traces: list[dict[str, Any]], right: list[dict[str, Mask]]) -> Findings:
    table = [
        {
            "trace": trace["kind"],
            "bytes": trace["lines"] * LINE_BYTES,
            "accesses": len(masks["model"]),
        }
        | {name: float(mask.mean()) for name, mask in masks.items()}
        for trace, masks in zip(traces, right, strict=True)
    ]
    names = {"model": "", "fully_associative": "_fully_associative", "shuffled_sets": "_shuffled"}
    quantities = [
        Quantity(
            f"cache_model_accuracy{suffix}",
            "fraction",
            *share_interval(np.concatenate([masks[name] for masks in right])),
        )
        for name, suffix in names.items()
    ]
    worst = Quantity("cache_model_worst_accuracy", "fraction", min(row["model"] for row in table))
    return Findings(quantities=[*quantities, worst], tables={"traces": table})


def _capacity(
    address_map: AddressMap, rules: Rules, reference: Mapping[str, Ints], capacity: Observation
) -> Findings:
    """The curve of the `capacity` experiment, beside the model's."""
    sizes, cycles = by_rep(good_rows(capacity.columns, series="sampled", stride=LINE_BYTES))
    past_l1 = sizes >= _SMALLEST_OVER_L2 * capacity.provenance.device.l2_bytes
    if not past_l1.any():
        return Findings()
    sizes, measured = sizes[past_l1], np.nanmean(cycles[:, past_l1], axis=0)
    curve = predict_curve(address_map, rules, sizes, reference)
    # Our single loads include the timer's overhead, which the smallest size gives.
    curve["cycles"] = curve["cycles"] - curve["cycles"][0] + measured[0]
    error = float(np.abs(curve["cycles"] / measured - 1).max())
    return Findings(
        quantities=[Quantity("cache_model_capacity_error", "fraction", error)],
        model={"capacity": {"bytes": sizes, "measured": measured} | curve},
    )
