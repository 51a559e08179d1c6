"""As much of a GPU as choosing and compiling an op's kernel needs."""

from types import SimpleNamespace

from l2atlas.gpu.devices import Device

L2 = 50 << 20


class Card:
    page_bytes = 2 << 20

    def __init__(self, capability=(9, 0), l2_bytes=L2, model="NVIDIA H100 80GB HBM3"):
        self.device = SimpleNamespace(l2_bytes=l2_bytes, sms=132, compute_capability=capability)
        self.device.architecture = Device.architecture.fget(self.device)
        self.device.index, self.device.model, self.device.mig = 0, model, False

    def attribute(self, name):
        return 2048 if self.device.compute_capability >= (8, 0) else 1024
