from functools import partial

import pytest

from tests.project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "a project")


@pytest.fixture
def fake_gpu(monkeypatch, tmp_path_factory):
    """fake_gpu(**settings) gives this process a synthetic GPU, and returns its Machine."""
    from tests.fake_gpu.in_process import forget_gpus, plug_in

    yield partial(plug_in, monkeypatch, tmp_path_factory.mktemp("gpu"))
    forget_gpus()


@pytest.fixture(scope="session")
def gpu():
    """The first real GPU. Tests that use it are marked `gpu`."""
    from l2atlas.gpu.devices import visible_devices
    from l2atlas.gpu.exclusive import exclusive_gpu

    devices = visible_devices()
    if not devices:
        pytest.skip("needs an NVIDIA GPU")
    with exclusive_gpu(devices[0]) as opened:
        yield opened


@pytest.fixture
def probe_job(gpu):
    """probe_job("map") is a job on the real GPU, with the quick preset."""
    from tests.experiment_runs import job_on

    return partial(job_on, gpu, config={"preset": "quick"})


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else ()
        if "gpu" in item.fixturenames and "gpu" not in parameters:
            item.add_marker(pytest.mark.gpu)
            item.add_marker(pytest.mark.xdist_group("gpu"))
