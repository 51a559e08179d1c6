"""Several series in one file: picking one, and refusing to blend them."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.errors import InputError
from l2atlas.models.curves.flat_stretches import BAND_OVER_NOISE, LogCurve
from l2atlas.models.curves.plateaus import MIN_SIZES, median_curve
from l2atlas.models.scheduling.rounds import ranks
from l2atlas.readers.headers import Heading, candidates, position_of, quoted
from l2atlas.readers.tables import Table, matches, to_mask
from l2atlas.readers.text_layout import NUMBER
from l2atlas.sizes import format_size

ANY = "any"  # As a value of --where: the column only tells repeats apart.
SWEEP = "sweep"  # As a column of --where: the first pass over a curve's sizes, the second, ...
_DEVICE = r"(?i)\W*(gpu|device|card|die|host|node)[\W_]*(name|id|model|index|uuid)?\W*"
_MOST_SERIES, _MOST_LABEL_COLUMNS = 256, 64
# In log latency. Two repeats of a curve are closer, but for single points. Words usually name
# what was measured, so theirs must be closer still.
_APART, _APART_IF_WORDS = 0.05, 0.01
# A point is off by this much from both of its neighbours, in this share of two interleaved series.
_ZIGZAG, _ZIGZAG_SHARE, _FEWEST_ZIGZAGS = 0.15, 0.12, 6


class SeveralSeriesError(InputError):
    """Its message already says how to pick one."""


@dataclass(frozen=True)
class Label:
    """A column that the map or the curve does not use, and that has a few values."""

    name: str
    values: list[str]
    of_row: Ints

    def follows_from(self, keys: Ints) -> bool:
        """Whether rows with equal keys, which count from 0, have equal values."""
        of_key = np.zeros(keys.max() + 1, np.int64)
        of_key[keys] = self.of_row
        return bool(np.all(of_key[keys] == self.of_row))

    def refusal(self, merge: str = "") -> SeveralSeriesError:
        pick, every = (shlex.quote(f"{self.name}={v[:80]}") for v in (self.values[0], ANY))
        merge = merge or f"--where {every}"
        return SeveralSeriesError(
            f"ambiguous: {self.name!r} tells {len(self.values)} series apart: "
            f"{quoted(self.values)}. Pick one with --where {pick}, or give {merge} if they are "
            "repeats."
        )

    def refusal_of_map(self) -> SeveralSeriesError:
        return self.refusal(merge=f"--columns {shlex.quote(f'rep={self.name}')}")


def names_devices(column: str) -> bool:
    return bool(re.fullmatch(_DEVICE, column))


def pick_series(table: Table, where: Mapping[str, str]) -> Table:
    for column, value in where.items():
        texts = pc.cast(table.cells(position_of(column, table.names)), pa.string())
        chosen = to_mask(pc.equal(texts, value))
        if chosen.any():
            table = table.with_rows(chosen)
        elif value != ANY:
            known = quoted([text for text in pc.unique(texts).to_pylist() if text])
            raise InputError(
                f"no row has {value!r} in column {column!r}, which holds {known or 'nothing'}"
            )
    return table


def labels_of(
    table: Table, rows: Ints, used: Mapping[str, Heading], where: Mapping[str, str]
) -> Iterator[Label]:
    """For these rows. Columns that --where speaks of are left out."""
    taken = {at for heading in used.values() for at in heading.positions}
    spoken_of = {name.lower() for name in where}
    index = np.searchsorted(table.rows, rows)
    unused = [at for at in range(len(table.names)) if at not in taken]
    unused.sort(key=lambda at: not names_devices(table.names[at]))
    for position in unused[:_MOST_LABEL_COLUMNS]:
        name = table.names[position].strip() or str(position + 1)
        if spoken_of & {name.lower(), str(position + 1)}:
            continue
        with suppress(InputError, pa.ArrowException):  # What cannot be read is no label.
            encoded = pc.dictionary_encode(table.cells(position).take(index), "encode")
            if 1 < len(encoded.dictionary) <= _MOST_SERIES:
                values = pc.cast(encoded.dictionary, pa.string()).fill_null("").to_pylist()
                yield Label(name, values, np.from_dlpack(encoded.indices).astype(np.int64))


def one_curve(
    sizes: Ints, cycles: Floats, labels: list[Label], chosen: str | None, *, merged: bool
) -> Mask:
    """The points to keep: all, unless a sweep is chosen. `merged`: the user wants them all."""
    repeats = merged = merged or chosen == ANY
    for label in labels:
        if candidates("rep", [label.name]):
            tells_all_apart = _each_size_once(sizes, label)
            if tells_all_apart and not _most_agree(sizes, cycles, label):
                raise label.refusal()
            repeats |= tells_all_apart
        elif _is_series(sizes, cycles, label):
            raise label.refusal()
    sweeps = _sweeps(sizes)
    if chosen and chosen in sweeps.values:
        return np.asarray(sweeps.of_row == sweeps.values.index(chosen))
    if chosen not in (None, ANY):
        raise InputError(f"no sweep {chosen!r}: the file has {quoted(sweeps.values)}")
    if not repeats and len(sweeps.values) <= _MOST_SERIES and _is_series(sizes, cycles, sweeps):
        raise sweeps.refusal()
    if not merged:
        _refuse_zigzag(*median_curve(sizes, cycles))
    return np.ones(len(sizes), np.bool_)


def _refuse_zigzag(sizes: Ints, cycles: Floats) -> None:
    """Two series at different sizes, with nothing to tell their rows apart."""
    steps = np.diff(np.log(cycles))
    large = np.abs(steps) > _ZIGZAG
    turns = sizes[1:-1][large[1:] & large[:-1] & (steps[1:] * steps[:-1] < 0)]
    if len(turns) >= max(_FEWEST_ZIGZAGS, _ZIGZAG_SHARE * len(sizes)):
        raise SeveralSeriesError(
            f"ambiguous: latency jumps up and down at {len(turns)} of {len(sizes)} sizes, from "
            f"{format_size(int(turns[0]))} on. Add a column that tells the series apart, or give "
            f"--where {SWEEP}={ANY} if it is noise."
        )


def _sweeps(sizes: Ints) -> Label:
    """A new one starts where the sizes start again; or else, wherever a size comes again."""
    steps = np.sign(np.diff(sizes))
    number = np.append(0, np.cumsum(steps == (-1 if steps.sum() >= 0 else 1)))
    if not number.any() or np.median(np.bincount(number)) < MIN_SIZES:
        number = ranks(np.unique(sizes, return_inverse=True)[1])
    return Label(SWEEP, [str(n + 1) for n in range(min(number.max(), _MOST_SERIES) + 1)], number)


def _each_size_once(sizes: Ints, label: Label) -> bool:
    return len(np.unique(np.column_stack([sizes, label.of_row]), axis=0)) == len(sizes)


def _is_series(sizes: Ints, cycles: Floats, label: Label) -> bool:
    if names_devices(label.name):
        return True
    is_number = matches(pa.array(label.values), NUMBER)
    if candidates("cycles", [label.name]) or (is_number.all() and _bins_latency(cycles, label)):
        return False
    curves, apart = _curves(sizes, cycles, label), _APART if is_number.all() else _APART_IF_WORDS
    return any(_disagree(curves[0], other, apart) for other in curves[1:])


def _most_agree(sizes: Ints, cycles: Floats, label: Label) -> bool:
    """Whether the median stands for the reps. It outvotes a cold one, but not every second."""
    curves = _curves(sizes, cycles, label)
    if len(curves) < 2:
        return True
    # Each of two is only half as far from their median as from the other.
    usual = curves[0] if len(curves) == 2 else LogCurve.of(*median_curve(sizes, cycles))
    return 2 * sum(_disagree(usual, own, _APART) for own in curves) < len(curves)


def _curves(sizes: Ints, cycles: Floats, label: Label) -> list[LogCurve]:
    """Of those values that have enough sizes, the longest first."""
    groups = (label.of_row == value for value in range(len(label.values)))
    curves = [median_curve(sizes[own], cycles[own]) for own in groups]
    long_enough = [LogCurve.of(*own) for own in curves if len(own[0]) >= MIN_SIZES]
    return sorted(long_enough, key=lambda curve: -len(curve.x))


def _bins_latency(cycles: Floats, label: Label) -> bool:
    """Whether the column follows from the latency, as a rounded time does."""
    changes = int(np.count_nonzero(np.diff(label.of_row[np.argsort(cycles, kind="stable")])))
    return len(label.values) > MIN_SIZES and changes < 2 * len(label.values)


def _disagree(a: LogCurve, b: LogCurve, least_margin: float) -> bool:
    """Whether `b` leaves what `a` spans around the same size, twice in a row."""
    shared = (b.x >= a.x[0]) & (b.x <= a.x[-1])
    x, y = b.x[shared], b.y[shared]
    around = a.y.take([np.searchsorted(a.x, x) - 1, np.searchsorted(a.x, x, "right")], mode="clip")
    margin = max(least_margin, BAND_OVER_NOISE * float(np.hypot(a.noise, b.noise)))
    apart = (y < around.min(axis=0) - margin) | (y > around.max(axis=0) + margin)
    return bool(np.any(apart[1:] & apart[:-1]))
