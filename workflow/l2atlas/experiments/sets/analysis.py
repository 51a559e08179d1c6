"""The structure and rules of L2, and how well the model that they make predicts the GPU."""

from collections import defaultdict
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from l2atlas.arrays import Columns, Ints, Mask, select_rows
from l2atlas.experiments.findings import Findings, Quantity, Rows
from l2atlas.experiments.sets.rules import choose_rules
from l2atlas.experiments.sets.scoring import OUTCOMES, Predictor
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.models.accuracy import share_interval
from l2atlas.models.cache.address_map import AddressMap
from l2atlas.models.cache.set_hash import UNKNOWN
from l2atlas.models.cache.simulator import Rules
from l2atlas.sizes import LINE_BYTES

_ACCURACIES = {
    "model": "cache_model_accuracy",
    "one_launch": "cache_model_accuracy_one_launch",
    "fully_associative": "cache_model_accuracy_fully_associative",
    "shuffled_sets": "cache_model_accuracy_shuffled",
}


def analyse(job: AnalysisJob) -> Findings:
    facts, columns = job.observations[0].provenance.facts, job.observations[0].columns
    ways = facts["ways"]

    def part(name: str) -> Columns:
        return select_rows(columns, columns["part"] == name)

    reference = {name: np.zeros(0, np.int64) for name in OUTCOMES} | _values_by(
        part("reference"), "case"
    )
    dirty_ways, persisting = _dirty_ways(part("dirty")), _persisting(part("survivors"))
    measured = Rules(
        ways, "lru", ways if dirty_ways is None else dirty_ways, persisting[0]["ways"], LINE_BYTES
    )
    rules, policies = choose_rules(part("one_set"), reference, measured)
    address_map = AddressMap.from_plain(facts["address_map"]) if "address_map" in facts else None
    directory = address_map and address_map.directory
    rules = replace(rules, directory_ways=directory.ways if directory else 0)
    on_loads = max(
        row["agreement"] for row in policies if row["trace"] == "loads" and not row["far_lines"]
    )
    structure = Findings(
        quantities=[
            Quantity("l2_ways", "count", ways),
            Quantity("l2_sets_per_slice", "count", facts["sets"]),
            Quantity(
                "l2_measured_bytes", "bytes", facts["slices"] * facts["sets"] * ways * LINE_BYTES
            ),
            Quantity("l2_policy_agreement", "fraction", on_loads),
            Quantity("l2_dirty_ways", "count", dirty_ways),
            Quantity("l2_persisting_ways", "count", rules.persisting_ways),
            Quantity("l2_directory_sets", "count", directory.sets if directory else None),
            Quantity("l2_directory_ways", "count", directory.ways if directory else None),
        ],
        tables={"policies": policies, "persisting": persisting, "traces": []},
        model={
            name: facts.get(name)
            for name in ("slices", "sets", "address_map", "no_hash", "no_directory")
        }
        | {"rules": asdict(rules)},
    )
    if address_map is None:
        return structure

    predictor = Predictor(address_map, rules, reference)
    medians, singles = (_values_by(part(name), "setting") for name in ("whole_cache", "one_launch"))
    right = [
        predictor.score(trace, medians[number], singles[number], job.rng("shuffled sets"))
        for number, trace in enumerate(facts["traces"])
    ]
    scores = _hash_score(predictor.map, part("scored_lines")), _trace_scores(facts["traces"], right)
    l2_bytes = job.observations[0].provenance.device.l2_bytes
    return Findings.joined([structure, *scores, _latencies(predictor, part("capacity"), l2_bytes)])


def _values_by(rows: Columns, key: str) -> dict[Any, Ints]:
    names = dict.fromkeys(rows[key].tolist())
    return {name: rows["value"][rows[key] == name].astype(np.int64) for name in names}


def _persisting(survivors: Columns) -> Rows:
    """The first row is for the set-aside that the driver chose."""
    counts = defaultdict(list)
    for case, size, count in zip(
        *(survivors[name].tolist() for name in ("case", "setting", "value")), strict=True
    ):
        counts[case, size].append(count)
    return [
        {"method": case, "set_aside_bytes": size, "ways": int(np.median(of_sets))}
        for (case, size), of_sets in counts.items()
    ]


def _dirty_ways(dirty: Columns) -> int | None:
    """A store is written back once this many more have gone to its set."""
    written = [bool(kept.mean() > 0.5) for kept in _values_by(dirty, "setting").values()]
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


def _trace_scores(traces: Rows, right: list[dict[str, Mask]]) -> Findings:
    table = [
        {"trace": trace["kind"], "bytes": trace["lines"] * LINE_BYTES}
        | {name: float(mask.mean()) for name, mask in masks.items()}
        for trace, masks in zip(traces, right, strict=True)
    ]
    quantities = [
        Quantity(quantity, "fraction", *share_interval(np.concatenate([of[name] for of in right])))
        for name, quantity in _ACCURACIES.items()
    ]
    worst = Quantity("cache_model_worst_accuracy", "fraction", min(row["model"] for row in table))
    return Findings(quantities=[*quantities, worst], tables={"traces": table})


def _latencies(predictor: Predictor, capacity: Columns, l2_bytes: int) -> Findings:
    """The measured capacity curve beside the model's, and the latency of persisting lines."""
    launches = _values_by(capacity, "setting")
    sizes, measured = np.array(list(launches)), np.median(list(launches.values()), axis=1)
    points = list(predictor.capacity_curve(sizes))
    curve = {name: np.array([point[name] for point in points]) for name in points[0]}
    # Our single loads include the timer's overhead, which the smallest size gives.
    overhead = curve["cycles"][0] - measured[0]
    curve["cycles"] -= overhead
    persisting = predictor.persisting(l2_bytes // LINE_BYTES)["cycles"] - overhead
    return Findings(
        quantities=[
            Quantity(
                "cache_model_capacity_error",
                "fraction",
                np.abs(curve["cycles"] / measured - 1).max(),
            ),
            Quantity("cache_model_persisting_latency", "cycles", persisting),
        ],
        model={"capacity": {"bytes": sizes, "measured": measured} | curve},
    )
