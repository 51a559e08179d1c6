import numpy as np

from l2atlas.models.curves.sources import Source, far_homes, sources

WIRE = np.random.default_rng(0).integers(-45, 46, 600)
FAR = np.arange(600) % 2 == 1


def test_each_load_is_judged_by_its_own_line():
    """The fastest far hits are nearer to a slow near hit than to the slowest far one."""
    truth = np.where(FAR, np.arange(600) % 3, np.arange(600) % 4)
    home = 300 + 200 * FAR + WIRE
    loads = np.choose(truth, [285 + WIRE, home - 30, home + 250])
    assert far_homes(home).tolist() == FAR.tolist()
    assert sources(loads, home).tolist() == truth.tolist()


def test_one_wide_group_of_atomics_has_no_far_homes():
    home = 290 + WIRE * 3 // 2
    assert not far_homes(home).any()
    assert set(sources(home - 10, home)) == {Source.NEAR_L2}
