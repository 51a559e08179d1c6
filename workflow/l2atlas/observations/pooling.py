"""The observations of several processes as one table."""

from collections.abc import Sequence

from l2atlas.arrays import Columns, stack_rows
from l2atlas.observations.store import Observation


def pooled(observations: Sequence[Observation], counter: str = "rep") -> Columns:
    """`counter` is numbered on from one process to the next."""
    parts, earlier = [], 0
    for observation in observations:
        parts.append(observation.columns | {counter: observation.columns[counter] + earlier})
        earlier = int(parts[-1][counter].max()) + 1
    return stack_rows(parts)
