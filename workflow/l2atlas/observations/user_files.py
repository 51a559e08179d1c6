"""Reading a map that l2atlas did not necessarily write."""

from pathlib import Path

import numpy as np

from l2atlas.errors import InputError
from l2atlas.latency_map import LatencyMap
from l2atlas.observations import store
from l2atlas.observations.map_columns import MAP_COLUMNS
from l2atlas.observations.maps import to_latency_map


def read_map(path: Path) -> LatencyMap:
    """An observation, or a table of `sm, address, cycles` and optionally `op` and `rep`."""
    if store.is_observation(path):
        observation = store.read(path)
        if observation.header.column_types != MAP_COLUMNS:
            raise InputError(f"{path} holds {observation.provenance.experiment}, not a map")
        return to_latency_map(observation.columns)

    import pandas as pd

    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    if missing := {"sm", "address", "cycles"} - set(table):
        raise InputError(f"{path} has no column {', '.join(sorted(missing))}")
    return LatencyMap.from_rows(
        table["sm"].to_numpy(),
        table["address"].to_numpy(),
        table["op"].to_numpy(str) if "op" in table else np.full(len(table), "load"),
        table["rep"].to_numpy() if "rep" in table else np.zeros(len(table), np.int64),
        table["cycles"].to_numpy(float),
    )
