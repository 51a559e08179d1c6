"""The map's lines, measured with the fast map rather than in serial turns."""

from l2atlas.errors import DisturbedError
from l2atlas.experiments.map.every_line import REPS, time_every_line
from l2atlas.experiments.map.probe import more_lines
from l2atlas.experiments.map.spec import Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.fast_map import map_concurrently
from l2atlas.models.slices.slice_map import SliceMap, reduce_to_slices
from l2atlas.observations.maps import to_latency_map

_FAST_ATTEMPTS = 2  # Serial turns take as long as seven fast attempts.


def measure_map(job: ProbeJob[Settings]) -> tuple[Measurement, SliceMap]:
    """Two launches of the map, with enough lines to meet every slice."""
    measurement, die = _measure(job, job.settings.lines)
    if needed := more_lines(job.settings.lines, die):
        return _measure(job, needed)
    return measurement, die


def _measure(job: ProbeJob[Settings], count: int) -> tuple[Measurement, SliceMap]:
    """The fast map if its latencies and its count of slices are confirmed, else serial turns."""
    buffer, offsets = job.self_pointing_lines(count)
    lines, rng, check_rms = buffer.addresses(offsets), job.rng("fast", 1), None
    for attempt in range(1, _FAST_ATTEMPTS + 1):
        try:
            timetable = Timetable(job.gpu, int(lines[0]), rng)
            fast_map = map_concurrently(timetable, lines, rng)
            check_rms = fast_map.disagreement
            columns = time_every_line(timetable, fast_map, buffer, offsets, job.timing, rng)
        except DisturbedError:
            break  # The serial probe can repeat just the disturbed turns.
        die = reduce_to_slices(to_latency_map(columns))
        if die.slices.status != "unresolved" and die.slices.count == fast_map.slices:
            facts = {"method": "fast", "check_rms": check_rms, "attempts": attempt}
            return Measurement(columns, facts), die
    columns = job.map_lines(buffer, offsets, REPS).columns
    facts = {"method": "serial", "check_rms": check_rms, "attempts": attempt + 1}
    return Measurement(columns, facts), reduce_to_slices(to_latency_map(columns))
