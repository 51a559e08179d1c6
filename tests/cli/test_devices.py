import json

import pytest

from tests.project import device_name, uuid_of


def devices(project, **options):
    return json.loads(project.l2atlas("devices", "--json", **options).stdout)


@pytest.mark.parametrize(
    ("gpu", "kind", "stops", "advice"),
    [
        (None, "no_gpu", True, "CUDA_VISIBLE_DEVICES"),
        ({"broken": "cupy"}, "cupy", True, "`cuda12` or `cuda13`"),
        ({"broken": "nvrtc"}, "nvrtc", True, "`cuda12` or `cuda13`"),
        ({"broken": "nvml"}, "nvml", True, "reboot"),
        ({"other_processes": 1}, "busy", True, "allow_busy"),
        ({"mig": True}, "mig", False, "-mig 0"),
        ({"mps": True}, "mps", False, "nvidia-cuda-mps-control"),
        ({"display": True}, "display", False, "desktop"),
    ],
)
def test_each_problem_comes_with_what_to_do(project, gpu, kind, stops, advice):
    found = devices(project, gpu=gpu, fails=stops)
    (problem,) = found["problems"] + [p for row in found["devices"] for p in row["problems"]]
    assert (problem["kind"], problem["effect"]) == (kind, "stops" if stops else "disturbs")
    assert advice in problem["message"]


@pytest.mark.parametrize(
    ("gpu", "has_card", "advice"),
    [
        ({"broken": "driver"}, True, "reinstall the driver"),
        ({"dies": []}, True, "MIG mode has an instance"),
        ({"broken": "driver"}, False, "Install the driver"),
    ],
)
def test_a_missing_driver_is_explained(project, gpu, has_card, advice):
    script = (
        "from l2atlas import cli; from l2atlas.gpu import devices;"
        f"devices.has_nvidia_hardware = lambda: {has_card}; cli.main()"
    )
    assert advice in project.python("-c", script, "devices", gpu=gpu, fails=True).stdout


def test_one_idle_gpu_is_enough_and_uuids_choose_among_them(project):
    gpu = {"dies": ["a", "b", "c"], "busy_dies": ["c"]}
    visible = f"GPU-{uuid_of('c')},0"
    found = devices(project, gpu=gpu, CUDA_VISIBLE_DEVICES=visible)
    assert [(row["name"], row["ready"]) for row in found["devices"]] == [
        (device_name("c"), False),
        (device_name("a"), True),
    ]
    assert f"{device_name('b')} (Synthetic S1, 12 SMs" in project.l2atlas("devices", gpu=gpu).stdout
