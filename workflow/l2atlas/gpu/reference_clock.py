"""The one SM clock at which the turns of a measurement count, on a GPU whose clock moves."""

from collections.abc import Callable

import numpy as np

from l2atlas.arrays import Floats, Mask

ReadClocks = Callable[[], tuple[Floats, float]]  # As clock.read_clocks, on some GPU.

_LASTING_SECONDS = 1.0  # A clock that stays at another level this long has moved for good.
_PATIENCE_SECONDS = 10.0
# Each GPC has a clock of its own. On some dies one runs a few tenths of a percent below the rest,
# briefly or all the time. A brief dip is waited out, and a lasting offset is accepted.
_MIN_SAMPLES, _LASTING_SHARE, _MAX_SM_OFFSET = 6, 0.6, 0.02


class ReferenceClock:
    """`sms` is the length of the turns' last axis if that is the SM, and otherwise None."""

    def __init__(self, read: ReadClocks, tolerance: float, sms: int | None) -> None:
        self._read, self._tolerance, self._sms = read, tolerance, sms
        self.mhz = np.nan
        self._sm_ratio: Floats = np.ones(sms or 1)  # Each SM's usual clock over the common one.
        self._ratios: list[Floats] = []  # Samples of that ratio: [sample, sm], or NaN.
        self._hops = False  # Whether the common clock has been seen to move.

    def choose(self, mhz: Floats, voters: Mask) -> None:
        """Take the clock that most of these turns ran at."""
        clocks = np.sort((mhz / self._sm_ratio)[voters])
        ends = np.searchsorted(clocks, clocks * (1 + self._tolerance), side="right")
        first = np.argmax(ends - np.arange(len(clocks)))
        self.mhz = float(np.median(clocks[first : ends[first]]))

    def learn_sm_clocks(self, mhz: Floats, fresh: Mask) -> None:
        """Learn which SMs keep a clock of their own, from a round's fresh turns.

        Once the common clock has moved, turns cannot tell such an SM from another move. From then
        on only the readings of `wait` count, since they take all SMs at the same moment.
        """
        if self._sms:
            ratios = np.where(fresh, mhz / self.mhz, np.nan).reshape(-1, self._sms)
            self._hops |= bool((np.abs(ratios - 1) > self._tolerance).any(axis=0).mean() > 0.5)
            if not self._hops:
                self._ratios.append(ratios)
            if self._ratios:
                self._sm_ratio = _usual_ratios(np.concatenate(self._ratios), self._tolerance)

    def missed_by(self, mhz: Floats) -> Mask:
        return np.asarray(np.abs(mhz / self._sm_ratio - self.mhz) > self._tolerance * self.mhz)

    def wait(self) -> bool:
        """Keep the GPU active until it is at this clock again. False if it has left for good."""
        waited = since_move = 0.0
        level = self.mhz
        while since_move < _LASTING_SECONDS and waited < _PATIENCE_SECONDS:
            clocks, seconds = self._read()
            now = float(np.median(clocks))
            if abs(now / self.mhz - 1) <= self._tolerance:
                if self._sms and self._hops:
                    self._ratios.append(clocks[None] / now)
                return True
            self._hops = True
            if abs(now / level - 1) > self._tolerance:
                level, since_move = now, 0.0
            waited, since_move = waited + seconds, since_move + seconds
        return False


def _usual_ratios(ratios: Floats, tolerance: float) -> Floats:
    usual = np.ones(ratios.shape[1])
    for sm, samples in enumerate(ratios.T):
        seen = samples[np.isfinite(samples)]
        elsewhere = seen[np.abs(seen - 1) > tolerance]
        if len(seen) >= _MIN_SAMPLES and len(elsewhere) > _LASTING_SHARE * len(seen):
            typical = np.quantile(elsewhere, 0.5, method="nearest")
            usual[sm] = typical if abs(typical - 1) <= _MAX_SM_OFFSET else 1.0
    return usual
