"""The rows of a die's observations, by test and case."""

import numpy as np

from l2atlas.arrays import Columns, Floats, Ints, select_rows
from l2atlas.errors import InputError


class Readings:
    def __init__(self, columns: Columns) -> None:
        self._by_test = {
            str(test): select_rows(columns, columns["test"] == test)
            for test in np.unique(columns["test"])
        }
        self.rounds = len(np.unique(columns["round"]))

    def rows(self, test: str, case: str, setting: int | None = None) -> Columns:
        """There may be none, since a probe leaves out invalid trials."""
        table = self._by_test.get(test)
        if table is None:
            return {name: np.zeros(0, np.int64) for name in ("round", "setting", "index", "value")}
        wanted = table["case"] == case
        return select_rows(
            table, wanted if setting is None else wanted & (table["setting"] == setting)
        )

    def cases(self, test: str) -> list[str]:
        if test not in self._by_test:
            raise _incomplete(test, "any")
        return [str(case) for case in np.unique(self._by_test[test]["case"])]

    def settings(self, test: str, case: str) -> list[int]:
        found: list[int] = np.unique(self.rows(test, case)["setting"]).tolist()
        if not found:
            raise _incomplete(test, case)
        return found

    def grid(self, test: str, case: str, setting: int | None = None) -> tuple[Ints, Floats]:
        """The indices, and the values as [round, index]."""
        rows = self.rows(test, case, setting)
        indices, column = np.unique(rows["index"], return_inverse=True)
        values = np.full((self.rounds, len(indices)), np.nan)
        values[rows["round"], column] = rows["value"]
        if not values.size or np.isnan(values).any():
            raise _incomplete(test, case)
        return indices, values

    def values(self, test: str, case: str, setting: int | None = None) -> Floats:
        return self.grid(test, case, setting)[1]

    def cycles_per_load(self, test: str, case: str, setting: int | None = None) -> Floats:
        """By round, from a short and a long window, whose difference has no timer overhead."""
        loads, cycles = self.grid(test, case, setting)
        return without_outliers((cycles[:, -1] - cycles[:, 0]) / (loads[-1] - loads[0]))


def without_outliers(cycles: Floats, factor: float = 1.5) -> Floats:
    """NaN in place of each value that is far from the median, as an interrupted one is."""
    typical = np.quantile(cycles, 0.5, method="lower")
    return np.where((cycles <= factor * typical) & (cycles >= typical / factor), cycles, np.nan)


def _incomplete(test: str, case: str) -> InputError:
    return InputError(
        f"the hierarchy observation lacks rows of test `{test}`, case `{case}`. "
        "Measure again with `-R probe_hierarchy`."
    )
