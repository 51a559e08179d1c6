from dataclasses import dataclass

import numpy as np

from l2atlas.plain import to_json, to_plain


@dataclass
class Fit:
    cycles: np.ndarray
    by_sm: dict


def test_numpy_values_and_dataclasses_become_plain_data():
    fit = Fit(np.array([[1.5, np.nan], [np.inf, 2]]), {np.int64(3): (np.bool_(True), np.int8(4))})
    assert to_plain(fit) == {"cycles": [[1.5, None], [None, 2.0]], "by_sm": {"3": [True, 4]}}


def test_fractions_keep_eight_digits_and_whole_numbers_all():
    numbers = [np.float32(0.1), 1 / 3, 1e-9 / 3, 123456789012.0, 2**62]
    assert to_json(numbers) == f"[0.1, 0.33333333, 3.3333333e-10, 123456789012.0, {2**62}]\n"
