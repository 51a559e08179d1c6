"""The NVML calls that l2atlas uses."""

from types import SimpleNamespace

import synthetic

NVML_CLOCK_SM, NVML_CLOCK_MEM, NVML_TEMPERATURE_GPU = range(3)


class NVMLError(Exception):
    pass


def nvmlInit():
    if synthetic.setting("broken") == "nvml":
        raise NVMLError("Driver/library version mismatch")


def nvmlDeviceGetHandleByUUID(uuid):
    return uuid


def nvmlSystemGetDriverVersion():
    return "0.synthetic"


def nvmlDeviceGetComputeRunningProcesses(handle):
    count = synthetic.setting("other_processes") + synthetic.state["has_context"]
    count += any(handle.endswith(str(synthetic.uuid_of(d))) for d in synthetic.setting("busy_dies"))
    return [SimpleNamespace(pid=4000 + i) for i in range(count)]


def nvmlDeviceGetDisplayActive(handle):
    return synthetic.setting("display")


def __getattr__(name):
    if not name.startswith("nvml"):
        raise AttributeError(name)

    def not_supported(*arguments):
        raise NVMLError("Not Supported")

    return not_supported
