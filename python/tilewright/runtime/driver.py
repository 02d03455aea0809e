"""`driver.active` describes the device that a program is taken to use. A launch itself goes to
wherever its arrays are."""

import functools
import os
from collections.abc import Iterable

from .. import _devices
from ..backends import DriverBase, backends


class DriverConfig:
    @functools.cached_property
    def default(self) -> DriverBase:
        """A GPU if there is one. It is looked for only now, since that starts its driver."""
        name = os.environ.get("TRITON_DEFAULT_BACKEND")
        if name and name not in backends:
            raise RuntimeError(f"TRITON_DEFAULT_BACKEND is {name!r}; it must be cpu or nvidia")
        wants_gpu = name != "cpu" if name else backends["nvidia"].driver.is_active()
        return backends["nvidia" if wants_gpu else "cpu"].driver()

    @functools.cached_property
    def active(self) -> DriverBase:
        return self.default

    def set_active(self, driver: DriverBase) -> None:
        self.active = driver

    def reset_active(self) -> None:
        self.active = self.default


driver = DriverConfig()


def driver_for(arguments: Iterable[object]) -> DriverBase:
    """The active driver, unless a launch with these arguments would run on another device."""
    kinds = set(map(_devices.kind_of, arguments))
    active = driver.active
    for kind, name in (("cuda", "nvidia"), ("cpu", "cpu")):
        if kind in kinds:
            return (
                active if active.get_current_target().backend == kind else backends[name].driver()
            )
    return active
