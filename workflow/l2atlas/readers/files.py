"""Reading a map or a capacity curve that l2atlas did not necessarily write."""

import sys
import tempfile
from contextlib import ExitStack, nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa

from l2atlas.errors import InputError
from l2atlas.latency_map import LatencyMap
from l2atlas.observations import store
from l2atlas.observations.map_columns import MAP_COLUMNS
from l2atlas.observations.maps import to_latency_map
from l2atlas.progress import say
from l2atlas.readers import parquet, tables, text
from l2atlas.readers.examples import working_example
from l2atlas.readers.headers import HeaderError
from l2atlas.readers.measurements import Curve, measurement_in
from l2atlas.readers.options import ReadOptions
from l2atlas.readers.series import SeveralSeriesError
from l2atlas.readers.tables import Table, TooLargeError, refuse_if_too_large
from l2atlas.sizes import MIB

__all__ = ["STANDARD_INPUT", "Curve", "name_of", "read_map", "read_map_or_curve"]

STANDARD_INPUT = Path("-")
# Finding an example reads the file several times, which is seldom of use if its header is known.
_LARGEST_WITH_EXAMPLE, _LARGEST_IF_HEADER_KNOWN = 64 * MIB, 2 * MIB
_LEAST_ROW_BYTES = 16  # As text; Parquet packs far more rows into a byte.
_ANY_EXAMPLE = "Name the columns by name or position, as in --columns bytes=1:KiB,cycles=2."
_NO_OPTIONS = ReadOptions()


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_map(path: Path, options: ReadOptions = _NO_OPTIONS) -> LatencyMap:
    """An observation, or a table of `sm, address, cycles` and optionally `op` and `rep`."""
    measured = read_map_or_curve(path, options)
    if isinstance(measured, Curve):
        raise InputError(f"{name_of(path)} holds a capacity curve, not a map")
    return measured


def read_map_or_curve(path: Path, options: ReadOptions = _NO_OPTIONS) -> LatencyMap | Curve:
    """A curve is a table of `bytes, cycles`."""
    name = name_of(path)
    with ExitStack() as cleanup:
        try:
            if path == STANDARD_INPUT or not path.is_file():
                folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
                path = _copy_of_stream(path, folder)
            refuse_if_too_large(path.stat().st_size)
            if not store.is_observation(path):
                return _from_table(name, path.read_bytes(), options)
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from error
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        if options != _NO_OPTIONS:
            say(f"warning: {name} is an observation, to which --columns and --where do not apply")
        return _from_observation(name, path)


def _copy_of_stream(path: Path, folder: Path) -> Path:
    """A pipe has no size to ask for, and can be read only once."""
    if path == STANDARD_INPUT and sys.stdin is None:
        raise InputError("it is closed")
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as stream:
        content = stream.read(tables.MAX_BYTES + 1)
    refuse_if_too_large(len(content))
    (copy := folder / "input").write_bytes(content)
    return copy


def _from_observation(name: str, path: Path) -> LatencyMap:
    observation = store.read(path)
    if observation.header.column_types != MAP_COLUMNS:
        raise InputError(f"{name} holds {observation.provenance.experiment}, not a map")
    if reason := observation.provenance.unsupported:
        raise InputError(f"{name} holds no measurement: {reason}")
    if observation.provenance.busy:
        say(f"warning: another process was using the GPU while {name} was measured")
    return to_latency_map(observation.columns)


def _from_table(name: str, content: bytes, options: ReadOptions) -> LatencyMap | Curve:
    is_parquet = content.startswith(parquet.MAGIC)

    def read(options: ReadOptions) -> Table:
        if is_parquet:
            return parquet.read_parquet(content)
        return text.read_among_other_lines(content, options)

    try:
        table = read(options) if is_parquet or options.columns else text.read_under_header(content)
        measured = measurement_in(table, options)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = "a truncated or damaged Parquet file" if is_parquet else "not readable as a table"
        raise InputError(f"{cause} ({str(error)[:200]})") from error
    except (TooLargeError, SeveralSeriesError):
        raise
    except InputError as error:
        in_header = isinstance(error, HeaderError)
        largest = _LARGEST_WITH_EXAMPLE if in_header else _LARGEST_IF_HEADER_KNOWN
        example = ""
        if not options.columns and len(content) <= largest and (in_header or not options.where):
            example = working_example(read, most_rows=largest // _LEAST_ROW_BYTES)
        if example := example or (_ANY_EXAMPLE if in_header else ""):
            raise InputError(f"{str(error).rstrip('.')}. {example}") from error
        raise
    _warn_of_what_is_missing(name, table, measured)
    return measured


def _warn_of_what_is_missing(name: str, table: Table, measured: LatencyMap | Curve) -> None:
    if count := len(table.other_lines):
        first = table.other_lines[0]
        say(
            f"warning: {name}: skipped {count} lines that are unlike the rows, from line {first} on"
        )
    grids = [] if isinstance(measured, Curve) else measured.cycles.values()
    if gaps := sum(np.count_nonzero(np.isnan(grid)) for grid in grids):
        say(f"warning: {name}: {gaps} cells are missing from some reps; the other reps stand in")
