"""One launch of a kernel on PyTorch's tensors, and launches of its derivatives."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from torch import Tensor

from .. import _native
from ..compiler.errors import CompilationError
from ..runtime.jit import JITFunction
from .arguments import Arguments
from .regions import Region, root_of

# By a parameter's name and a buffer's address, in the bits that binding/derivative.c sets.
Uses = dict[tuple[str, int], int]
READS, WRITES = 1, 2

Shadows = list[Tensor | None]
# A shadow for each region, and the indices of those that are read-only.
ShadowMaker = Callable[[bool], tuple[Shadows, Sequence[int]]]

# For each kernel's host: the patterns of shadows that its derivatives were refused for.
_refused_patterns: weakref.WeakKeyDictionary[Any, set[object]] = weakref.WeakKeyDictionary()


class Launch:
    """It holds no tensor, since autograd's graph holds it."""

    def __init__(
        self,
        function: JITFunction[Any],
        kernel: _native.Kernel,
        grid: tuple[int, ...],
        arguments: Arguments,
    ) -> None:
        self.function = function
        self.kernel = kernel
        self.grid = grid
        self.arguments = arguments
        self.regions: list[Region] = []
        self._places: list[tuple[int, int]] = []  # each tensor's region, and its offset there

    def refuse(self, name: str, reason: str) -> NoReturn:
        raise RuntimeError(
            f"cannot differentiate this launch of {self.function.__name__}(): its argument "
            f"{name!r} {reason}"
        )

    def divide(self, named: list[tuple[str, Tensor]], uses: Uses) -> list[list[Tensor]]:
        """Finds the regions, and gives the tensors that lie in each."""
        facts = []
        changed = set()
        unexplained = dict(uses)
        for name, tensor in named:
            place = name, tensor.data_ptr()
            unexplained.pop(place, None)
            use = uses.get(place, 0)
            storage = tensor.untyped_storage()
            key = storage.data_ptr() or id(root_of(tensor))
            if use & WRITES:
                changed.add(key)
            facts.append((name, tensor, key, storage.nbytes(), use))
        for name, _ in unexplained:
            self.refuse(name, "is no plain PyTorch tensor; pass one")
        indices: dict[int, int] = {}
        members: list[list[Tensor]] = []
        for name, tensor, key, size, use in facts:
            index = indices.setdefault(key if key in changed else id(tensor), len(members))
            if index == len(members):
                members.append([tensor])
                self.regions.append(Region(name, tensor, size, key in changed))
            else:
                self._check_sharing(name, tensor, self.regions[index], members[index][0])
                members[index].append(tensor)
            if use & READS:
                self.regions[index].is_read = True
            self._places.append((index, tensor.storage_offset()))
        return members

    def _check_sharing(self, name: str, tensor: Tensor, region: Region, first: Tensor) -> None:
        is_related = root_of(tensor) is root_of(first) or not region.is_output
        if tensor.dtype != region.dtype or not is_related:
            self.refuse(
                name,
                f"shares memory that the kernel writes with {region.name!r}, but has another dtype "
                "or was detached from it; pass a copy, or views of one tensor",
            )

    def _place(self, storages: Sequence[Tensor | None]) -> list[Tensor | None]:
        placed = []
        for index, offset in self._places:
            storage = storages[index]
            placed.append(storage[offset:] if offset and storage is not None else storage)
        return placed

    def _launch(
        self, is_reverse: bool, values: Sequence[Tensor], shadows: Shadows, read_only: Sequence[int]
    ) -> None:
        args, kwargs = self.arguments.with_tensors(self._place(values))
        placed = self._place(shadows)
        addresses = [
            shadow.data_ptr()
            for shadow, (index, _) in zip(placed, self._places, strict=True)
            if index in read_only and shadow is not None and shadow.numel()
        ]
        details = (self.kernel, is_reverse, self.arguments.name_shadows(placed), addresses)
        _native.launch_derived(self.function, self.grid, details, *args, **kwargs)

    def derive(self, is_reverse: bool, values: Sequence[Tensor], make: ShadowMaker) -> Shadows:
        """Launches a derivative on the regions' storages, and gives the shadows that it had.

        Those are `make(False)`. Some kernels need every float to have a shadow, and get
        `make(True)`.
        """
        shadows, read_only = make(False)
        pattern = (is_reverse, *[shadow is None for shadow in shadows])
        if pattern not in _refused_patterns.get(self.kernel.host, ()):
            try:
                self._launch(is_reverse, values, shadows, read_only)
                return shadows
            except CompilationError as error:
                if not str(error.error_message).endswith("give each a shadow"):
                    raise
        shadows, read_only = make(True)
        self._launch(is_reverse, values, shadows, read_only)
        _refused_patterns.setdefault(self.kernel.host, set()).add(pattern)
        return shadows
