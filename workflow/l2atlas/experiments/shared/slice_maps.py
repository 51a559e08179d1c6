"""The slices of a stored map."""

from l2atlas.latency_map import LatencyMap
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.observations.maps import to_latency_map
from l2atlas.observations.store import Observation


def map_and_slices(observation: Observation) -> tuple[LatencyMap, SliceMap]:
    """The map as it was measured, and reduced to slices."""
    latency = to_latency_map(observation.columns)
    return latency, reduce_to_slices(latency)
