"""What a kernel's signature says about each parameter."""

from typing import TYPE_CHECKING, Any

from ..language._types import SIGNATURE_NAMES, dtype, signature_name, str_to_ty

if TYPE_CHECKING:
    import inspect


def _spell(annotation: object) -> str:
    """An annotation in the spelling of signatures, where it has one: "i64", "*kfp16"."""
    if isinstance(annotation, dtype):
        return signature_name(annotation)
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation).strip()
    if text.startswith("const "):
        pointer = _spell(text.removeprefix("const "))
        return "*k" + pointer[1:] if pointer.startswith("*") else pointer
    if text.startswith("*") or text.endswith("*"):
        return "*" + _spell(text.strip("*"))
    name = text.rpartition(".")[2].removesuffix("_t")
    return SIGNATURE_NAMES.get(name, text.removeprefix("tl."))


def resolve_annotation(annotation: object, scope: dict[str, Any]) -> object:
    """Follows a dotted name that `from __future__ import annotations` left as a string."""
    if not isinstance(annotation, str):
        return annotation
    first, *rest = annotation.split(".")
    found = scope.get(first)
    for name in rest:
        found = getattr(found, name, None)
    return found if isinstance(found, dtype | type) else annotation


class KernelParam:
    def __init__(
        self,
        num: int,
        param: "inspect.Parameter",
        do_not_specialize: bool,
        do_not_specialize_on_alignment: bool,
    ) -> None:
        self.num = num
        self._param = param
        self.do_not_specialize = do_not_specialize
        self.do_not_specialize_on_alignment = do_not_specialize_on_alignment
        self.name = param.name
        self.default = param.default
        self.has_default = param.default is not param.empty
        is_annotated = param.annotation is not param.empty and param.annotation is not None
        self.annotation = _spell(param.annotation) if is_annotated else ""
        self.is_constexpr = "constexpr" in self.annotation
        self.is_const = self.annotation.rpartition(".")[2] == "const" or self.annotation[:2] == "*k"
        element = self.annotation.removeprefix("*k").removeprefix("*")
        self.annotation_type = self.annotation if element in SIGNATURE_NAMES.values() else ""

    def _row(self) -> tuple[object, ...]:
        """The parameter as _native.Kernel takes it."""
        # Python's `int` has no width, so it only stops the value 1 from being compiled in.
        is_plain_int = self._param.annotation in (int, "int")
        has_type = self.annotation_type and not is_plain_int
        annotated = str_to_ty(self.annotation_type) if has_type else None
        kind = self._param.kind
        row = (
            self.name,
            annotated,
            self.is_constexpr,
            self.is_const,
            self.do_not_specialize or is_plain_int,
            kind == self._param.POSITIONAL_ONLY,
            kind == self._param.KEYWORD_ONLY,
            kind == self._param.VAR_POSITIONAL,
            self.do_not_specialize or self.do_not_specialize_on_alignment,
        )
        return (*row, self.default) if self.has_default else row
