"""What a kernel may ask about its target while it is compiled."""

from typing import Any

from ._constexpr import unwrap


def current_target() -> Any:
    from ..runtime.driver import driver

    return driver.active.get_current_target()


def is_cpu() -> bool:
    return bool(current_target().backend == "cpu")


def is_cuda() -> bool:
    return bool(current_target().backend == "cuda")


def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    return is_cuda() and bool(current_target().arch >= 10 * unwrap(major) + unwrap(minor))


def is_hip() -> bool:
    return bool(current_target().backend == "hip")


def _is_hip_family(prefix: str) -> bool:
    return is_hip() and bool(current_target().arch.startswith(prefix))


def is_hip_cdna3() -> bool:
    return _is_hip_family("gfx942")


def is_hip_cdna4() -> bool:
    return _is_hip_family("gfx950")


def is_hip_gfx1250() -> bool:
    return _is_hip_family("gfx1250")
