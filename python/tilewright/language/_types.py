"""Types as host code sees them. The rules that use them are in the compiler."""

import enum
import math
from collections.abc import Iterable
from typing import Any, ClassVar

from .. import _native
from ._constexpr import unwrap

TRITON_MAX_TENSOR_NUMEL = 1 << 20

# A float's bits, mantissa bits and exponent bias, and its name in `tl`.
_FLOATS = {
    "fp8e4b15": (8, 3, 15, "float8e4b15"),
    "fp8e4nv": (8, 3, 7, "float8e4nv"),
    "fp8e4b8": (8, 3, 8, "float8e4b8"),
    "fp8e5": (8, 2, 15, "float8e5"),
    "fp8e5b16": (8, 2, 16, "float8e5b16"),
    "fp16": (16, 10, 15, "float16"),
    "bf16": (16, 7, 127, "bfloat16"),
    "fp32": (32, 23, 127, "float32"),
    "fp64": (64, 52, 1023, "float64"),
}
_WIDTHS = (8, 16, 32, 64)

# Each tw_dtype, by its spelling in signatures.
DTYPE_CODES = {name: code for code, name in enumerate(_native.dtype_names())}

# That spelling, for each name that `tl`, PyTorch, NumPy or C gives a dtype.
SIGNATURE_NAMES = {
    **{name: name for name in DTYPE_CODES},
    **{facts[3]: name for name, facts in _FLOATS.items()},
    **{f"int{bits}": f"i{bits}" for bits in _WIDTHS},
    **{f"uint{bits}": f"u{bits}" for bits in _WIDTHS},
    **dict.fromkeys(("bool", "int1", "uint1", "i1"), "u1"),
    "int": "i32",
    "half": "fp16",
    "float": "fp32",
    "double": "fp64",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e4m3fnuz": "fp8e4b8",
    "float8_e5m2": "fp8e5",
    "float8_e5m2fnuz": "fp8e5b16",
}


class PropagateNan(enum.IntEnum):
    NONE = 0
    ALL = 0xFFFF


class dtype:
    SINT_TYPES: ClassVar = [f"int{bits}" for bits in _WIDTHS]
    UINT_TYPES: ClassVar = ["int1", *(f"uint{bits}" for bits in _WIDTHS)]
    FP_TYPES: ClassVar = list(_FLOATS)
    STANDARD_FP_TYPES: ClassVar = ["fp16", "bf16", "fp32", "fp64"]
    OTHER_TYPES: ClassVar = ["void"]

    class SIGNEDNESS(enum.Enum):
        SIGNED = 0
        UNSIGNED = 1

    class KIND(enum.Enum):
        BOOLEAN = 0
        INTEGRAL = 1
        FLOATING = 2

    # The tw_dtype, pointer depth and constness; None for a type that tw_arg cannot express.
    _native_type: tuple[int, int, bool] | None = None

    def __init__(self, name: str) -> None:
        self.name: str = unwrap(name)
        if not self.is_dtype(self.name):
            known = ", ".join(self.SINT_TYPES + self.UINT_TYPES + self.FP_TYPES)
            raise ValueError(f"there is no dtype {self.name!r}; the dtypes are {known}")
        self.primitive_bitwidth = 0
        if self.is_floating():
            facts = _FLOATS[self.name]
            self.primitive_bitwidth, self.fp_mantissa_width, self.exponent_bias = facts[:3]
        elif self.is_int():
            self.primitive_bitwidth = self.int_bitwidth = int(self.name.partition("int")[2])
            self.int_signedness = self.SIGNEDNESS(int(self.is_int_unsigned()))
        self.itemsize = self.primitive_bitwidth // 8
        if self.name != "void":
            self._native_type = (DTYPE_CODES[SIGNATURE_NAMES[self.name]], 0, False)

    @staticmethod
    def is_dtype(type_str: object) -> bool:
        return type_str in dtype.SINT_TYPES + dtype.UINT_TYPES + dtype.FP_TYPES + dtype.OTHER_TYPES

    def is_floating(self) -> bool:
        return self.name in _FLOATS

    def is_standard_floating(self) -> bool:
        return self.name in self.STANDARD_FP_TYPES

    def is_fp8(self) -> bool:
        return self.is_floating() and not self.is_standard_floating()

    def is_int_signed(self) -> bool:
        return self.name in self.SINT_TYPES

    def is_int_unsigned(self) -> bool:
        return self.name in self.UINT_TYPES

    def is_int(self) -> bool:
        return self.is_int_signed() or self.is_int_unsigned()

    def is_bool(self) -> bool:
        return self.name == "int1"

    def is_block(self) -> bool:
        return isinstance(self, block_type)

    def is_ptr(self) -> bool:
        return isinstance(self, pointer_type)

    def is_const(self) -> bool:
        return isinstance(self, pointer_type) and self.const

    def kind(self) -> KIND:
        if self.is_floating():
            return self.KIND.FLOATING
        return self.KIND.BOOLEAN if self.is_bool() else self.KIND.INTEGRAL

    def get_int_max_value(self) -> int:
        return (1 << (self.int_bitwidth - self.is_int_signed())) - 1

    def get_int_min_value(self) -> int:
        return -(1 << (self.int_bitwidth - 1)) if self.is_int_signed() else 0

    @property
    def scalar(self) -> "dtype":
        return self

    def with_element_ty(self, element_ty: "dtype") -> "dtype":
        return element_ty

    def codegen_name(self) -> str:
        return _FLOATS[self.name][3] if self.is_floating() else self.name

    @property
    def cache_key_part(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        other = unwrap(other)
        return isinstance(other, dtype) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        # PyTorch writes this into the source that it generates.
        is_named = self.is_dtype(self.name)
        return f"triton.language.{self.codegen_name()}" if is_named else self.name


def _define_name_test(name: str) -> None:
    setattr(dtype, f"is_{name}", lambda self: self.name == name)


for _name in dtype.SINT_TYPES + dtype.UINT_TYPES + dtype.FP_TYPES + dtype.OTHER_TYPES:
    _define_name_test(_name)


def _checked_element(element_ty: object) -> dtype:
    element = unwrap(element_ty)
    if not isinstance(element, dtype):
        raise TypeError(f"the element type must be a dtype such as tl.float32, not {element!r}")
    return element


class pointer_type(dtype):
    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        self.element_ty = _checked_element(element_ty)
        self.address_space = address_space
        self.const = bool(const)
        self.name = f"{'const_' if const else ''}pointer<{self.element_ty}>"
        if inner := self.element_ty._native_type:
            self._native_type = (inner[0], inner[1] + 1, self.const)


class block_type(dtype):
    def __init__(self, element_ty: dtype, shape: Iterable[int]) -> None:
        self.element_ty = _checked_element(element_ty)
        self.shape: tuple[int, ...] = tuple(unwrap(extent) for extent in shape)
        self.numel = math.prod(self.shape)
        self.name = f"<{self.shape}, {self.element_ty}>"

    @property
    def scalar(self) -> dtype:
        return self.element_ty

    @property
    def nbytes(self) -> int:
        return self.numel * self.element_ty.itemsize

    def get_block_shapes(self) -> tuple[int, ...]:
        return self.shape

    def with_element_ty(self, element_ty: dtype) -> "block_type":
        return block_type(element_ty, self.shape)


class tensor:
    """A run-time value. Python code that a kernel calls can only hand it back."""

    def __init__(self, token: int) -> None:
        self._token = token

    def __bool__(self) -> bool:
        raise TypeError("a run-time tensor has no truth value while its kernel is compiling")


class const:
    """Annotates a pointer that the kernel may not store through."""


class kernel_tuple(tuple[Any, ...]):
    """`tl.tuple`."""

    @property
    def values(self) -> list[Any]:
        return list(self)


SCALAR_TYPES = {
    SIGNATURE_NAMES[name]: dtype(name)
    for name in dtype.SINT_TYPES + dtype.UINT_TYPES + dtype.FP_TYPES
}


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    name = f"{'i' if signed else 'u'}{unwrap(bitwidth)}"
    if name not in SCALAR_TYPES:
        sign = "signed" if signed else "unsigned"
        raise ValueError(f"there is no {sign} integer of {bitwidth} bits; use 8, 16, 32 or 64")
    return SCALAR_TYPES[name]


def str_to_ty(name: str, c: object = None) -> dtype:
    """The type that a signature spells as "i32", "*fp16" or "*kfp16" (a const pointer)."""
    if name.startswith("*"):
        is_const = name.startswith("*k")
        return pointer_type(str_to_ty(name[1 + is_const :]), const=is_const)
    if name not in SIGNATURE_NAMES:
        raise ValueError(f"there is no type {name!r}; the types are {', '.join(DTYPE_CODES)}")
    return SCALAR_TYPES[SIGNATURE_NAMES[name]]


def signature_name(type: dtype) -> str:
    if isinstance(type, pointer_type):
        return ("*k" if type.const else "*") + signature_name(type.element_ty)
    return SIGNATURE_NAMES.get(type.name, type.name)


def dtype_from_native(code: int, pointer_depth: int, is_const: bool) -> dtype:
    result = SCALAR_TYPES[list(DTYPE_CODES)[code]]
    for depth in range(1, pointer_depth + 1):
        result = pointer_type(result, const=is_const and depth == pointer_depth)
    return result
