"""The observations of several processes as one table."""

from collections.abc import Sequence

from l2atlas.arrays import Columns, stack_rows
from l2atlas.observations.store import Observation


def pooled(observations: Sequence[Observation], counter: str = "rep") -> Columns:
    """Those with the first one's settings; `counter` is numbered on from one to the next."""
    parts, earlier = [], 0
    for observation in observations:
        if observation.provenance.settings == observations[0].provenance.settings:
            parts.append(observation.columns | {counter: observation.columns[counter] + earlier})
            earlier = int(parts[-1][counter].max()) + 1
    return stack_rows(parts)
