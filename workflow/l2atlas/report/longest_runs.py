"""Which runs speak for a finding that grows stronger with time, as a soak's does."""

from l2atlas.experiments.findings import Rows

_AS_LONG = 0.9  # Of the longest: runs of one planned length end at slightly different times.


def of_longest_runs(summary: Rows, length: str | None) -> Rows:
    """Without the runs in which the quantity `length` is clearly below its largest value."""
    lengths = {
        (row["device"], row["run"]): row["value"]
        for row in summary
        if row["quantity"] == length and row["value"] is not None
    }
    enough = _AS_LONG * max(lengths.values(), default=0)
    return [row for row in summary if lengths.get((row["device"], row["run"]), enough) >= enough]
