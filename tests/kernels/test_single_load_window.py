import re

import pytest

from tests import sass


@pytest.mark.parametrize("architecture", sass.ARCHITECTURES)
def test_the_window_holds_one_load_and_waits_for_it(architecture):
    kernel = sass.disassemble("sm_identity.cu", architecture)["time_single_loads"]
    (window,) = sass.timed_windows(kernel)
    (access,) = sass.memory_accesses(window)
    (result,) = re.match(r"LDG\.E\.64\.STRONG\.GPU (R\d+)", access).groups()
    assert re.match(rf"STS.*, {result}$", window[-1])
    assert not [step for step in window if re.search(r"^BRA|SR_", step)]


@pytest.mark.parametrize("architecture", sass.ARCHITECTURES)
def test_clusters_are_compiled_only_where_they_exist(architecture):
    kernels = sass.disassemble("topology.cu", architecture)
    assert "read_counters" in kernels
    assert ("clusters_of_8" in kernels) == (architecture >= 90)
