"""The map's lines, measured with the fast map rather than in serial turns."""

from importlib import import_module
from threading import Thread

from l2atlas.experiments.map.every_line import REPS, time_every_line
from l2atlas.experiments.map.fit import MapFit, fit_map
from l2atlas.experiments.probing import Measurement, ProbeJob
from l2atlas.gpu.timetable import Timetable
from l2atlas.observations.maps import to_latency_map
from l2atlas.placement.survey import TOLERANCE, fast_survey

_ATTEMPTS = 3


def measure_and_fit(job: ProbeJob, terms: int) -> tuple[Measurement, MapFit]:
    """One line that collisions have spoilt can leave the slices unresolved; so try again then."""
    for attempt in range(1, _ATTEMPTS + 1):
        measurement = _measure(job, attempt)
        fit = fit_map(to_latency_map(measurement.columns), terms)
        if fit.die.slices.status != "unresolved" or measurement.facts["method"] == "serial":
            break
    return measurement, fit


def _measure(job: ProbeJob, attempt: int) -> Measurement:
    """Falls back to the serial probe if a sample of serial turns disagrees."""
    buffer, offsets = job.self_pointing_lines(job.settings["lines"])
    lines, rng = buffer.addresses(offsets), job.rng("fast", attempt)
    timetable = Timetable(job.gpu, int(lines[0]), rng)
    survey = fast_survey(timetable, lines, rng)
    if survey.disagreement > TOLERANCE:
        method, columns = "serial", job.map_lines(buffer, offsets, REPS).columns
    else:
        method = "fast"
        # The fit's slowest import takes about as long as these sweeps wait for the GPU.
        Thread(target=import_module, args=["scipy.cluster.hierarchy"]).start()
        columns = time_every_line(timetable, survey, buffer, offsets, job.timing, rng)
    return Measurement(
        columns, {"method": method, "check_rms": survey.disagreement, "attempts": attempt}
    )
