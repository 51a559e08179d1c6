"""Groups of lines that are one slice under two clocks.

A clock stretches every latency, whereas two slices of one shape differ by a constant.
"""

import numpy as np

from l2atlas.arrays import Floats, Ints, Mask
from l2atlas.models.slices.clustering import CUT_OVER_NOISE
from l2atlas.models.statistics import rms_distances

# Over the stretch if all of a load scaled. Hopper's twin slices have up to 0.11, or from 3.7.
_STRETCH_OF_CLOCK = (0.7, 2.5)
_FEWEST_SMS = 12  # Over fewer, two slices are in proportion by chance.
_CLEAR_STRETCH = 4.0  # Standard errors.
_UNEVEN_SHIFT = 0.02  # Rms, as a share of the shift: each SM's own part of a load does not scale.


def has_clock_copy(by_op: dict[str, Floats], sizes: Ints, noise: float) -> bool:
    """From [group, sm] means. The operations may have been timed together, or one by one."""
    if by_op["load"].shape[1] < _FEWEST_SMS:
        return False
    error = noise * np.sqrt((1 / sizes[:, None] + 1 / sizes) / 2)
    loads = by_op["load"]
    copies = _scaled(loads, error)
    if "atomic" in by_op:
        copies |= _scaled(np.hstack(list(by_op.values())), error)
        same_loads = rms_distances(loads, loads) < CUT_OVER_NOISE * error
        copies |= _scaled(by_op["atomic"], error) & same_loads
    return bool(copies.any())


def _scaled(centres: Floats, error: Floats) -> Mask:
    """[from, to]: whether the second is slower in proportion to its latency, not by a constant."""
    means = centres.mean(axis=1)
    shapes, shift = centres - means[:, None], means - means[:, None]
    products = shapes @ shapes.T / centres.shape[1]
    spread = np.maximum(np.sqrt(np.diag(products))[:, None], error)
    # In cycles rms: the part of the difference that stretches the shape, and the rest.
    stretch = (products - np.diag(products)[:, None]) / spread
    rest = np.sqrt(np.maximum(rms_distances(shapes, shapes) ** 2 - stretch**2, 0))
    least, most = (factor * spread * shift / means[:, None] for factor in _STRETCH_OF_CLOCK)
    least = np.maximum(least, _CLEAR_STRETCH * error / np.sqrt(centres.shape[1]))
    alike = rest < np.hypot(CUT_OVER_NOISE * error, _UNEVEN_SHIFT * shift)
    return np.asarray(alike & (least < stretch) & (stretch < most))
