"""The slice of every line of a buffer, once a fast map has said what each slice looks like.

Lines of the fast map are timed among the others, as anchors. Their slices are known, so they give
each SM's latencies at the current clock, and show whether the launch's labels can be trusted.
"""

from functools import partial

import numpy as np

from l2atlas.arrays import Floats, Ints
from l2atlas.errors import DisturbedError
from l2atlas.gpu.context import DeviceArray
from l2atlas.gpu.timetable import Timetable, seats_for
from l2atlas.latency_map import OPERATIONS
from l2atlas.mapping.fast_map import ROUGH_STEPS, FastMap
from l2atlas.mapping.steadiness import DISTURBED, retry
from l2atlas.models.resistant_line import resistant_line
from l2atlas.models.statistics import rms_distances

_TEAM_SIZE = 16  # SMs that time each line. Fewer would be faster, and confuse more close slices.
_LINES_PER_TEAM = 1024  # With fewer lines the teams are larger, which costs no more than the map.
_ANCHORS = 64  # For each team and launch.
_LINES_PER_MEMBER = 8  # A short batch is padded with anchors, to keep members this far apart.
_OUTLIER_CYCLES = 1.0
_ALIKE_CYCLES = 0.6  # Slices closer than this rms may be confused, which is not a mistake.
_MAX_MISTAKES, _MAX_OUTLIERS = 0.01, 0.2  # Shares of the anchors' labels, and of their windows.
_PATIENCE_SECONDS = 0.4
_THREADS = 128


def classify_lines(timetable: Timetable, fast_map: FastMap, lines: Ints) -> Ints:
    """Teams of SMs, each drawn from all over the die, share out the lines."""
    classifier = _Classifier(timetable, fast_map, len(lines))
    batches = np.array_split(lines, -(-len(lines) // classifier.lines_per_launch))
    return np.concatenate(
        [retry(partial(classifier.classify, batch), _PATIENCE_SECONDS) for batch in batches]
    )


class _Classifier:
    def __init__(self, timetable: Timetable, fast_map: FastMap, lines: int) -> None:
        self._timetable, self._fast_map = timetable, fast_map
        self._rng = np.random.default_rng(lines)
        self._table = np.array([fast_map.cycles[op] for op in OPERATIONS])
        profiles = np.concatenate(self._table).T
        self._alike = rms_distances(profiles, profiles) < _ALIKE_CYCLES

        # The first two components of the atomics give an SM's partition and its place in that.
        atomics = fast_map.cycles["atomic"]
        position = np.linalg.svd(atomics - atomics.mean(axis=0), full_matrices=False)[0]
        by_position = np.lexsort((position[:, min(1, position.shape[1] - 1)], position[:, 0] > 0))
        count = max(1, min(len(by_position) // _TEAM_SIZE, lines // _LINES_PER_TEAM))
        self._teams: list[Ints] = [by_position[team::count] for team in range(count)]
        self._phase = np.arange(len(by_position)) * fast_map.serial
        per_team = timetable.lines_per_launch(ROUGH_STEPS, int(self._phase.max()) + 1)
        self.lines_per_launch = count * max(per_team - _ANCHORS, _ANCHORS)

    def classify(self, lines: Ints, tries: int) -> Ints:
        timetable, fast_map, teams = self._timetable, self._fast_map, self._teams
        if tries:
            timetable.set_pace()
        size = max(-(-len(lines) // len(teams)) + _ANCHORS, _LINES_PER_MEMBER * len(teams[0]))
        known = self._rng.integers(len(fast_map.lines), size=len(teams) * size)
        # They are evenly spread, so that every member meets anchors from start to end.
        anchors = _spread(len(known) - len(lines), len(known))
        wanted = np.ones(len(known), np.bool_)
        wanted[anchors] = False
        visited, truth = fast_map.lines[known], fast_map.slice_of_line[known]
        visited[wanted] = lines

        first, rotation = np.zeros((2, len(timetable.sms)), np.int64)
        for number, team in enumerate(teams):
            first[team], rotation[team] = number * size, np.arange(len(team)) * size // len(team)
        seats = seats_for(first, size, rotation, self._phase)
        launches = [timetable.run("in_place", op, visited, seats, ROUGH_STEPS) for op in OPERATIONS]

        # `met` is [sm, anchor]: the places in `visited` of anchors that each SM timed.
        of_team = _spread(_ANCHORS, len(anchors) // len(teams))
        met = anchors[np.searchsorted(anchors, first)[:, None] + of_team]
        rows = np.arange(len(first))[:, None]
        timed = np.array([each.windows[rows * size + met - first[:, None]] for each in launches])
        mapped = self._table[:, rows, truth[met]]
        offset, slope = resistant_line(mapped, timed / ROUGH_STEPS)
        outliers = np.abs(timed / ROUGH_STEPS - offset - slope * mapped) > _OUTLIER_CYCLES

        windows = [each.windows_on_gpu for each in launches]
        labels = self._nearest(windows, seats["row"], offset + slope * self._table, size)
        mistakes = ~self._alike[truth[anchors], labels[anchors]]
        if mistakes.mean() > _MAX_MISTAKES or outliers.mean() > _MAX_OUTLIERS:
            raise DisturbedError(DISTURBED)
        return labels[wanted]

    def _nearest(self, windows: list[DeviceArray], rows: Ints, cycles: Floats, size: int) -> Ints:
        gpu = self._timetable.gpu
        kernel = gpu.kernel("fast_map.cu", "classify")
        labels = gpu.cupy.zeros((len(self._teams), size), np.uint16)
        for number, team in enumerate(self._teams):
            expected = ROUGH_STEPS * np.concatenate(cycles[:, team]).T
            kernel(
                size // _THREADS + 1,
                _THREADS,
                *windows,
                gpu.cupy.asarray(np.ascontiguousarray(rows[team])),
                np.int32(len(team)),
                gpu.cupy.asarray(np.ascontiguousarray(expected, np.float32)),
                np.int32(len(expected)),
                np.float32(ROUGH_STEPS * _OUTLIER_CYCLES),
                np.int32(size),
                labels[number],
            )
        return np.asarray(labels.get()).ravel()


def _spread(count: int, span: int) -> Ints:
    return np.arange(count) * span // count
