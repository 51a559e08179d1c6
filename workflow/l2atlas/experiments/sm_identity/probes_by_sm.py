"""From stored rows to features and labels. %smid is used only as the label."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, select_rows, stack_rows
from l2atlas.errors import NotSupportedError
from l2atlas.experiments.sm_identity.spec import (
    HISTOGRAM,
    OTHER_PAGES,
    QUARTERS,
    SAME_PAGES,
    TRAINING,
)

# Of all single loads, this share at either end falls into the outer bins.
_OUTLIERS = 1e-4


@dataclass(frozen=True)
class Probes:
    """One probe is one SM's turn at every line, in one shot."""

    sms: Ints  # The label of each.
    values: Floats  # [probe, line, bin]. Quarters are in cycles per load.
    loads: int  # Of each line.
    part: str

    def first_lines(self, count: int) -> Self:
        return replace(self, values=self.values[:, :count])

    def joined(self, shots: int) -> Self | None:
        """With the lines of that many probes of an SM in one; None if most SMs have fewer."""
        by_sm = [np.flatnonzero(self.sms == sm) for sm in np.unique(self.sms)]
        groups = [rows[: len(rows) // shots * shots].reshape(-1, shots) for rows in by_sm]
        if np.median([len(group) for group in groups]) < 1:
            return None
        chosen = np.concatenate(groups)
        values = self.values[chosen].reshape(len(chosen), -1, self.values.shape[-1])
        return replace(self, sms=self.sms[chosen[:, 0]], values=values)


class ProbeTable:
    """An observation's rows by part and kind, each decoded once."""

    def __init__(self, columns: Columns) -> None:
        part, kind = columns["part"], columns["kind"]
        edges = np.flatnonzero((part[1:] != part[:-1]) | (kind[1:] != kind[:-1])) + 1
        numbers = {name: columns[name] for name in columns if name not in ("part", "kind")}
        runs: dict[tuple[str, str], list[Columns]] = {}
        for start, stop in pairwise([0, *edges, len(part)]):
            run = {name: column[start:stop] for name, column in numbers.items()}
            runs.setdefault((part[start], kind[start]), []).append(run)
        self._rows = {key: stack_rows(parts) for key, parts in runs.items()}
        self._decoded: dict[tuple[str, str], list[Probes]] = {}

    def by_loads(self, part: str, kind: str) -> list[Probes]:
        """The complete probes of each length that has any, shortest first."""
        if (part, kind) not in self._decoded:
            rows = self._rows.get((part, kind), {})
            found = [
                self._decode(select_rows(rows, rows["loads"] == loads), part, kind)
                for loads in np.unique(rows.get("loads", []))
            ]
            self._decoded[part, kind] = [probes for probes in found if len(probes.sms)]
        return self._decoded[part, kind]

    def tests(self, kind: str) -> list[Probes]:
        return self.by_loads(SAME_PAGES, kind) + self.by_loads(OTHER_PAGES, kind)

    def training(self, kind: str) -> Probes:
        """The longest probes of the first process."""
        if not (found := self.by_loads(TRAINING, kind)):
            raise NotSupportedError(f"every training probe of kind `{kind}` was disturbed")
        return found[-1]

    @cached_property
    def bin_range(self) -> tuple[int, int]:
        """The first and last latency that histograms need a bin for."""
        if not (rows := self._rows.get((TRAINING, HISTOGRAM))):
            return 0, 0
        ends = np.quantile(
            rows["bin"], [_OUTLIERS, 1 - _OUTLIERS], weights=rows["value"], method="inverted_cdf"
        )
        return int(ends[0]) - 1, int(ends[1]) + 1

    def _decode(self, rows: Columns, part: str, kind: str) -> Probes:
        first, last = self.bin_range if kind == HISTOGRAM else (0, int(rows["bin"].max()))
        sm_limit, loads = rows["sm"].max() + 1, int(rows["loads"][0])
        keys, probe = np.unique(rows["shot"] * sm_limit + rows["sm"], return_inverse=True)
        line = np.zeros_like(probe)
        for shot in np.unique(rows["shot"]):  # Shots need not share their lines.
            in_shot = rows["shot"] == shot
            line[in_shot] = np.unique(rows["address"][in_shot], return_inverse=True)[1]
        values = np.zeros((len(keys), line.max() + 1, last - first + 1))
        cells = (probe, line, np.clip(rows["bin"], first, last) - first)
        np.add.at(values.ravel(), np.ravel_multi_index(cells, values.shape), rows["value"] * 1.0)
        if kind == QUARTERS:
            values = values * 4 / loads
        complete = values.any(axis=-1).all(axis=-1)
        return Probes(keys[complete] % sm_limit, values[complete], loads, part)
