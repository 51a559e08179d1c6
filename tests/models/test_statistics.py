import pytest
from scipy.special import stdtrit

from l2atlas.models.statistics import student_t


@pytest.mark.parametrize("freedom", [1, 2, 3, 9, 100, 10_000])
def test_students_critical_value_is_scipys(freedom):
    assert student_t(freedom) == pytest.approx(stdtrit(freedom, 0.975), rel=1e-4)
