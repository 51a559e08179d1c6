"""A stored map's slices, which several analyses need and the first of them finds."""

import pickle
from contextlib import suppress

import numpy as np

from l2atlas import files, paths
from l2atlas.latency_map import LatencyMap
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.observations import maps
from l2atlas.observations.store import Observation


def map_and_slices(observation: Observation) -> tuple[LatencyMap, SliceMap]:
    """The map as it was measured, and reduced to slices."""
    latency = maps.to_latency_map(observation.columns)
    scratch = paths.scratch_folder()
    kept = scratch / f"slices-{observation.header.checksum}" if scratch else None
    if kept and kept.is_file():
        addresses, slices = pickle.loads(kept.read_bytes())
        return latency, SliceMap(latency.with_lines(np.isin(latency.addresses, addresses)), slices)
    die = reduce_to_slices(latency)
    if kept and not die.slices.strays.count:  # Mended readings are rare, and take megabytes.
        with suppress(OSError):
            files.replace(kept, pickle.dumps((die.lines.addresses, die.slices)))
    return latency, die
