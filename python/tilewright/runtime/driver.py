"""`driver.active` describes the device that kernels run on."""

from ..backends import DriverBase, backends


class DriverConfig:
    def __init__(self) -> None:
        self.default: DriverBase = backends["cpu"].driver()
        self.active = self.default

    def set_active(self, driver: DriverBase) -> None:
        self.active = driver

    def reset_active(self) -> None:
        self.active = self.default


driver = DriverConfig()
