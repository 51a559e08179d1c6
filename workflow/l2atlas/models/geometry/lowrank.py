"""L = mu + a(sm) + b(slice), plus rank-1 terms u(sm) v(slice)."""

from dataclasses import dataclass

import numpy as np

from l2atlas.arrays import Floats


@dataclass(frozen=True)
class LowRankModel:
    mu: float
    a: Floats  # Cycles, per SM.
    b: Floats  # Cycles, per column.
    u: Floats  # [component, sm], in cycles.
    v: Floats  # [component, column], with an rms of 1.

    def predict(self, components: int) -> Floats:
        return np.asarray(
            self.mu + self.a[:, None] + self.b + self.u[:components].T @ self.v[:components]
        )


def fit_low_rank(cycles: Floats, components: int) -> LowRankModel:
    """The least-squares fit to a complete [sm, column] matrix."""
    mu = float(cycles.mean())
    a, b = cycles.mean(axis=1) - mu, cycles.mean(axis=0) - mu
    if not components:
        return LowRankModel(mu, a, b, np.zeros((0, len(a))), np.zeros((0, len(b))))
    left, strength, right = np.linalg.svd(cycles - mu - a[:, None] - b, full_matrices=False)
    u, v = (left * strength).T[:components], right[:components]
    # The sign of a component is arbitrary; fix it so that saved models can be compared.
    sign = np.sign(u[np.arange(len(u)), np.abs(u).argmax(axis=1)])[:, None]
    scale = np.sqrt(cycles.shape[1])
    return LowRankModel(mu, a, b, sign * u / scale, sign * v * scale)
