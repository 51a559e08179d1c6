"""The hash, fitted on the training pages and scored against serial turns on the test pages."""

from typing import Any

import numpy as np

from l2atlas.arrays import Floats, Ints, select_rows
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.findings import Findings, Quantity
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.slice_hash.scoring import hits, predict, serial_slices
from l2atlas.models.accuracy import share_interval
from l2atlas.models.hashes.hash_fitting import fit_hash
from l2atlas.models.hashes.slice_hash import SliceHash
from l2atlas.models.slices.clustering import group_means
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.observations.maps import to_latency_map
from l2atlas.sizes import GIB, LINE_BYTES


def analyse(job: AnalysisJob) -> Findings:
    provenance, columns = job.observations[0].provenance, job.observations[0].columns
    page_bytes = provenance.device.page_bytes
    training, keyed, mapped, serial, again = (
        select_rows(columns, columns["part"] == part)
        for part in ("training", "key", "mapped", "serial", "again")
    )
    fit = fit_hash(training["slice"].reshape(-1, page_bytes // LINE_BYTES))
    if not len(serial["part"]):
        raise NotSupportedError("the probe found no hash to score, though one fits; measure again")
    die = reduce_to_slices(to_latency_map(serial))
    truth, lines = serial_slices(die, reduce_to_slices(to_latency_map(again))), die.lines.addresses

    predicted = predict(fit.hash, keyed["address"], keyed["slice"], lines)
    shuffled = job.rng("null").permutation(keyed["slice"])
    maps = provenance.facts["maps"]
    of_maps = mapped["slice"][np.isin(mapped["address"], lines)].reshape(len(maps), -1)
    right = {
        "hash": hits(predicted, truth),
        "shuffled": hits(predict(fit.hash, keyed["address"], shuffled, lines), truth),
        "map_buffer": min((hits(labels, truth) for labels in of_maps), key=np.count_nonzero),
    }
    scores = {name: share_interval(correct) for name, correct in right.items()}
    per_page = np.bincount(keyed["address"] // page_bytes)
    seconds = [call["seconds"] for call in maps if call["by_hash"]]
    per_gib = float(np.median(seconds)) * GIB / (len(per_page) * page_bytes) if seconds else None

    quantities = [
        Quantity("slice_hash_accuracy", "fraction", *scores["hash"]),
        Quantity("slice_hash_accuracy_shuffled", "fraction", *scores["shuffled"]),
        Quantity("slice_hash_lines_per_page", "lines", float(per_page.mean())),
        Quantity("slice_hash_most_lines_per_page", "lines", int(per_page.max())),
        Quantity("slice_hash_modulus", "count", fit.hash.modulus),
        Quantity("slice_hash_slices", "count", fit.hash.slice_count),
        Quantity("slice_hash_serial_slices", "count", int(truth.max()) + 1),
        Quantity("slice_hash_training_agreement", "fraction", fit.agreement),
        Quantity("slice_hash_learning_seconds", "s", provenance.facts["learning_seconds"]),
        Quantity("buffer_map_by_hash_accuracy", "fraction", *scores["map_buffer"]),
        Quantity("buffer_map_by_hash_seconds_per_gib", "s", per_gib),
    ]
    tables = {
        "form": [_form(fit.hash)],
        "scores": [
            {"method": name, "lines": len(correct), "wrong": int(np.sum(~correct))}
            | dict(zip(("accuracy", "low", "high"), scores[name], strict=True))
            for name, correct in right.items()
        ],
    }
    model = _model(fit.hash, predicted, die) | {"maps_without_hash": len(maps) - len(seconds)}
    return Findings(quantities=quantities, tables=tables, model=model)


def _form(fitted: SliceHash) -> dict[str, Any]:
    shares = np.bincount(fitted.table.ravel())
    return {
        "slices": fitted.slice_count,
        "block_bytes": 1 << fitted.block_shift,
        "modulus": fitted.modulus,
        "masks": " ".join(f"{mask:#x}" for mask in fitted.masks),
        "entries": fitted.table.size,
        "fewest_of_a_slice": shares.min(),
        "most_of_a_slice": shares.max(),
    }


def _model(fitted: SliceHash, predicted: Ints, die: SliceMap) -> dict[str, Any]:
    """With slices numbered as `map` numbers them: by partition, then by mean load latency."""

    def by_slice(of_line: Floats | Ints) -> Floats:
        means = np.full((fitted.slice_count, *of_line.shape[1:]), np.nan)
        seen, groups = np.unique(predicted, return_inverse=True)
        means[seen] = group_means(of_line.astype(float), groups)
        return means

    cycles = {op: by_slice(die.lines.mean(op).T) for op in die.lines.cycles}
    partition = np.rint(by_slice(die.slices.partition_of_slice[die.slices.of_line]))
    order = np.lexsort((cycles["load"].mean(axis=1), partition))
    return {
        "hash": fitted.renamed(np.argsort(order)).to_plain(),
        "partition_of_slice": [None if np.isnan(side) else int(side) for side in partition[order]],
        "sms": die.lines.sms,
        "cycles": {op: np.round(table[order].T, 2) for op, table in cycles.items()},
    }
