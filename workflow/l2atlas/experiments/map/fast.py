"""The map's lines, measured with the fast map rather than in serial turns."""

from l2atlas.errors import DisturbedError
from l2atlas.experiments.map.every_line import REPS, time_every_line
from l2atlas.experiments.map.fit import MapFit, fit_map
from l2atlas.experiments.map.spec import Settings
from l2atlas.experiments.shared.probing import Measurement, ProbeJob
from l2atlas.gpu.timetable import Timetable
from l2atlas.mapping.fast_map import TOLERANCE, map_concurrently
from l2atlas.models.slices.clustering import preload_clustering
from l2atlas.observations.maps import to_latency_map

_FAST_ATTEMPTS = 2


def measure_and_fit(job: ProbeJob[Settings], terms: int) -> tuple[Measurement, MapFit]:
    """A fast map stands if serial turns confirm its latencies, and its count of slices."""
    buffer, offsets = job.self_pointing_lines(job.settings.lines)
    lines = buffer.addresses(offsets)
    for attempt in range(1, _FAST_ATTEMPTS + 1):
        rng = job.rng("fast", attempt)
        facts: dict[str, float | None] = {"check_rms": None, "attempts": attempt}
        try:
            timetable = Timetable(job.gpu, int(lines[0]), rng)
            fast_map = map_concurrently(timetable, lines, rng)
        except DisturbedError:  # The serial probe can pick its way between disturbances.
            break
        facts["check_rms"] = fast_map.disagreement
        if fast_map.disagreement > TOLERANCE:
            break
        preload_clustering()
        columns = time_every_line(timetable, fast_map, buffer, offsets, job.timing, rng)
        fit = fit_map(to_latency_map(columns), terms)
        slices = fit.die.slices
        if slices.status != "unresolved" and slices.count == fast_map.slices:
            return Measurement(columns, {"method": "fast", **facts}), fit
    columns = job.map_lines(buffer, offsets, REPS).columns
    fit = fit_map(to_latency_map(columns), terms)
    return Measurement(columns, {"method": "serial", **facts}), fit
