"""One candidate setting of a kernel's tunable parameters."""

from collections.abc import Callable
from typing import Any

_OPTION_NAMES = ("num_warps", "num_ctas", "num_stages", "maxnreg")


class Config:
    """Values for constexpr parameters (`kwargs`), and launch options.

    `pre_hook` is called with the arguments, by name, before each launch that uses this setting.
    """

    def __init__(
        self,
        kwargs: dict[str, Any],
        num_warps: int | None = 4,
        num_stages: int | None = 3,
        num_ctas: int | None = 1,
        maxnreg: int | None = None,
        pre_hook: Callable[[dict[str, Any]], object] | None = None,
        ir_override: str | None = None,
    ) -> None:
        self.kwargs = kwargs
        self.num_warps = num_warps
        self.num_stages = num_stages
        self.num_ctas = num_ctas
        self.maxnreg = maxnreg
        self.pre_hook = pre_hook
        self.ir_override = ir_override

    def all_kwargs(self) -> dict[str, Any]:
        """The keyword arguments that a launch with this setting receives."""
        # Spelled out, as every autotuned launch comes here.
        merged = {**self.kwargs}
        if self.num_warps is not None:
            merged["num_warps"] = self.num_warps
        if self.num_stages is not None:
            merged["num_stages"] = self.num_stages
        if self.num_ctas is not None:
            merged["num_ctas"] = self.num_ctas
        if self.maxnreg is not None:
            merged["maxnreg"] = self.maxnreg
        if self.ir_override is not None:
            merged["ir_override"] = self.ir_override
        return merged

    def __str__(self) -> str:
        shown = {**self.kwargs, **{name: getattr(self, name) for name in _OPTION_NAMES}}
        return ", ".join(f"{name}: {value}" for name, value in shown.items())

    def __repr__(self) -> str:
        return f"<Config {self}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Config):
            return NotImplemented
        return self.all_kwargs() == other.all_kwargs() and self.pre_hook == other.pre_hook

    def __hash__(self) -> int:
        return hash((frozenset(self.all_kwargs().items()), self.pre_hook))
