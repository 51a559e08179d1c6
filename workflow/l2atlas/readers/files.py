"""Reading a map or a capacity curve that l2atlas did not necessarily write."""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from l2atlas.errors import InputError
from l2atlas.latency_map import LatencyMap
from l2atlas.models.curves.points import Curve
from l2atlas.observations import store
from l2atlas.observations.map_columns import MAP_COLUMNS
from l2atlas.observations.maps import to_latency_map
from l2atlas.progress import say
from l2atlas.readers.measurements import measurement_in
from l2atlas.readers.options import ReadOptions
from l2atlas.readers.tables import MAX_BYTES, read_table

STANDARD_INPUT = Path("-")
_NO_OPTIONS = ReadOptions()


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_map(path: Path, options: ReadOptions = _NO_OPTIONS) -> LatencyMap:
    """An observation, or a table of `sm, address, cycles` and optionally `op` and `rep`."""
    if isinstance(measured := read_map_or_curve(path, options), Curve):
        raise InputError(f"{name_of(path)} holds a capacity curve, not a map")
    return measured


def read_map_or_curve(path: Path, options: ReadOptions = _NO_OPTIONS) -> LatencyMap | Curve:
    """A curve is a table of `bytes, cycles`."""
    name = name_of(path)
    if path == STANDARD_INPUT and sys.stdin is None:
        raise InputError(f"{name}: it is closed")
    try:
        with tempfile.NamedTemporaryFile() as copy:
            if path == STANDARD_INPUT or not path.is_file():  # A pipe can be read only once.
                with sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as pipe:
                    (path := Path(copy.name)).write_bytes(pipe.read(MAX_BYTES + 1))
            if store.is_observation(path):
                return _observed_map(store.read(path), name, options)
            table, skipped = read_table(path, options)
        measured = measurement_in(table, options)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error
    except (pa.ArrowException, csv.Error, UnicodeError) as error:
        raise InputError(f"{name}: truncated or damaged ({str(error)[:200]})") from error
    except InputError as error:  # The store's messages already start with the path.
        raise InputError(f"{name}: {str(error).removeprefix(f'{path}: ')}") from error
    if skipped:
        say(f"warning: {name}: skipped {len(skipped)} other lines, from line {skipped[0]} on")
    grids = [] if isinstance(measured, Curve) else measured.cycles.values()
    if missing := sum(np.count_nonzero(np.isnan(grid)) for grid in grids):
        say(f"warning: {name}: {missing} cells are missing from some reps; the other reps stand in")
    return measured


def _observed_map(observation: store.Observation, name: str, options: ReadOptions) -> LatencyMap:
    if observation.header.column_types != MAP_COLUMNS:
        raise InputError(f"it holds {observation.provenance.experiment}, not a map")
    if reason := observation.provenance.unsupported:
        raise InputError(f"it holds no measurement: {reason}")
    if options != _NO_OPTIONS:
        say(f"warning: {name} is an observation, to which --columns and --where do not apply")
    if observation.provenance.busy:
        say(f"warning: another process was using the GPU while {name} was measured")
    return to_latency_map(observation.columns)
