"""For a refusal: a --columns that does read the file. The user judges whether rightly."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from l2atlas.arrays import Floats
from l2atlas.errors import InputError
from l2atlas.models.curves.plateaus import MIN_SIZES
from l2atlas.readers import cells
from l2atlas.readers.headers import TIME_UNITS, UNCLEAR_SIZE_UNITS, Heading, candidates, roles_among
from l2atlas.readers.measurements import Curve, measurement_in
from l2atlas.readers.options import ReadOptions
from l2atlas.readers.series import SeveralSeriesError, names_devices
from l2atlas.readers.tables import Column, Table, is_numeric, matches

_MOST_NAMED_COLUMNS = 16  # A wider row without a header holds a series of readings.
_SHOWN_CELLS = 8
_ANY_CLOCK = "@1410MHz"
_WIDEST_LATENCIES = 200  # Slowest over fastest. Sizes span more.
_L1_CYCLES = 100  # A curve that starts below this starts with some KiB.


def working_example(read: Callable[[ReadOptions], Table], most_rows: int) -> str:
    """A sentence, or nothing if no choice of columns is found that works."""
    with suppress(InputError, pa.ArrowException, OSError, UnicodeError):
        table = read(ReadOptions())
        if 0 < len(table.rows) <= most_rows and (columns := _first_that_works(table, read)):
            clock = ", with your SM clock" * columns.endswith(_ANY_CLOCK)
            return (
                f"The file can be read with --columns {shlex.quote(columns)}, if that is what "
                f"its columns hold{clock}. Row {table.rows[0]} has {_first_row(table)}."
            )
    return ""


def _first_that_works(table: Table, read: Callable[[ReadOptions], Table]) -> str:
    """Failing that, the first that only lacks a --where, which the next refusal then shows."""
    nearly = ""
    for columns in _proposals(table):
        if nearly and "rep=" not in columns:
            break
        try:
            options = ReadOptions.parse([columns])
            own = read(options) if options.columns["cycles"].onwards else table
            found = measurement_in(own, options)
        except SeveralSeriesError:
            nearly = nearly or columns
        except InputError:
            continue
        else:
            if not isinstance(found, Curve) or len(np.unique(found.sizes)) >= MIN_SIZES:
                return columns
    return nearly


def _proposals(table: Table) -> Iterator[str]:
    width = min(len(table.names), _MOST_NAMED_COLUMNS)
    numbers = {at: own for at in range(width) if (own := _numbers(table, at)) is not None}
    known = {role: candidates(role, table.names)[:1] for role in roles_among(table.names)}
    named = {role: found[0] for role, found in known.items() if found}
    narrow = [at for at, own in numbers.items() if 0 < own.max() < _WIDEST_LATENCIES * own.min()]
    latencies = [named["cycles"].position] if "cycles" in named else narrow[::-1][:3]
    if len(table.names) > width and not named:
        if 0 in numbers and numbers[0].min() == 0:
            yield "sm=1,cycles=2-"
        yield f"bytes=1:{_unit(numbers.get(0), numbers.get(1), '')},cycles=2-"
        return
    for cycles in latencies:
        others = {at: own for at, own in numbers.items() if at != cycles}
        if "bytes" not in named or "sm" in named:
            yield from _map_proposal(table, others, named, cycles)
        if "sm" not in named and (others or "bytes" in named):
            varied = max(others, key=lambda at: len(np.unique(others[at])), default=0)
            size = named.get("bytes", Heading(varied, ""))
            unit = _unit(numbers.get(size.position), numbers.get(cycles), size.unit)
            time = named["cycles"].unit if "cycles" in named else ""
            time = f":{time}{_ANY_CLOCK}" if time in TIME_UNITS else ""
            yield f"bytes={size.position + 1}:{unit},cycles={cycles + 1}{time}"


def _map_proposal(
    table: Table, numbers: dict[int, Floats], named: dict[str, Heading], cycles: int
) -> Iterator[str]:
    chosen: dict[str, int] = {
        role: named[role].position for role in ("sm", "address", "op", "rep") if role in named
    }
    # Addresses are larger than SMs' numbers, and those larger than reps'.
    free = [at for at, own in numbers.items() if at not in chosen.values() and np.ptp(own)]
    free = [at for at in free if not names_devices(table.names[at])]
    free.sort(key=lambda at: -numbers[at].max())
    absent = [role for role in ("address", "sm", "rep") if role not in chosen]
    chosen |= dict(zip(absent, free, strict=False))
    for position in set(range(min(len(table.names), _MOST_NAMED_COLUMNS))) - numbers.keys():
        with suppress(InputError, pa.ArrowException):
            cells.operations(Column(Heading(position, ""), table.cells(position), table.rows))
            chosen.setdefault("op", position)
    if {"sm", "address"} <= chosen.keys():
        roles = sorted({**chosen, "cycles": cycles}.items(), key=lambda role: role[1])
        for kept in ([role for role in roles if role[0] != "rep"], roles):
            yield ",".join(f"{role}={position + 1}" for role, position in kept)


def _unit(sizes: Floats | None, cycles: Floats | None, stated: str) -> str:
    """The likeliest, from the header or from where a curve usually starts."""
    if stated in UNCLEAR_SIZE_UNITS or "i" in stated:
        return f"{stated[0].upper()}iB"
    if sizes is None or sizes.min() >= 256 or stated:
        return "B"
    starts_in_l1 = cycles is not None and cycles.min() < _L1_CYCLES
    return "KiB" if starts_in_l1 or sizes.max() > 1 << 14 else "MiB"


def _numbers(table: Table, position: int) -> Floats | None:
    """Near enough to tell the columns apart."""
    with suppress(InputError, pa.ArrowException, ValueError, OverflowError):
        values = table.cells(position)
        if is_numeric(values):
            return np.array(values.fill_null(0).to_pylist(), float)
        if matches(values, r"0[xX][0-9a-fA-F]+").all():
            return np.array([int(text, 16) for text in values.to_pylist()], float)
        texts = pc.replace_substring(pc.utf8_rtrim(values, "KMGkmgiB "), ",", ".")
        return np.array(np.from_dlpack(pc.cast(texts, pa.float64())), float)
    return None


def _first_row(table: Table) -> str:
    shown = range(min(len(table.names), _SHOWN_CELLS))
    texts = [f"{at + 1}: {str(table.cells(at)[0].as_py())[:20]!r}" for at in shown]
    return ", ".join(texts) + ", ..." * (len(table.names) > _SHOWN_CELLS)
