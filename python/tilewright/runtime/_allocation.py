"""The allocator that Triton asks for a kernel's global scratch memory."""

from collections.abc import Callable
from contextvars import ContextVar

Allocator = Callable[[int, int, int | None], object]

_allocator: ContextVar[Allocator | None] = ContextVar("_allocator", default=None)


def set_allocator(allocator: Allocator | None) -> None:
    """Records the allocator. CPU kernels keep their scratch memory themselves and never call it."""
    _allocator.set(allocator)


class NullAllocator:
    """What programs pass to `set_allocator` to undo an earlier call."""

    def __call__(self, size: int, alignment: int, stream: int | None) -> object:
        raise RuntimeError("no allocator is set; call triton.set_allocator first")
