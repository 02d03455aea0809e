"""Runs a few lines of kernel source on NumPy arrays, so that tests can be tables."""

import itertools
import linecache
import textwrap

import numpy as np

import tilewright
import tilewright.language as tl
from tilewright.language.extra import libdevice

file_numbers = itertools.count()


def type_name(dtype):
    return "tl.int1" if dtype == np.bool_ else f"tl.{dtype}"


def cells(name, shape):
    return f"{name} + tl.reshape(tl.arange(0, {np.prod(shape)}), {shape})" if shape else name


def kernel_of(parameters, body, called="kernel", **names):
    signature = f"{called}({', '.join(parameters)})"
    source = f"@tilewright.jit\ndef {signature}:\n{textwrap.indent(body, '    ')}\n"
    file = f"snippet_{next(file_numbers)}.py"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    names |= {"__name__": __name__, "tilewright": tilewright, "tl": tl, "libdevice": libdevice}
    exec(compile(source, file, "exec"), names)
    return names[called]


def evaluate(code, like, **inputs):
    """The value of the last line, which must have the dtype and shape of `like`. Arrays and NumPy
    scalars arrive as loaded tiles, jit functions as globals, and the rest as arguments."""
    *lines, last = textwrap.dedent(code).strip().splitlines()
    functions = {
        name: value for name, value in inputs.items() if isinstance(value, tilewright.JITFunction)
    }
    arguments, loads = {}, []
    for name, value in inputs.items():
        if isinstance(value, np.ndarray | np.generic):
            arguments[f"{name}_ptr"] = np.array(value, order="C")
            loads.append(f"{name} = tl.load({cells(f'{name}_ptr', value.shape)})")
        elif name not in functions:
            arguments[name] = value
    out = np.full(like.shape, 77).astype(like.dtype)
    ending = [
        f"result = {last}",
        f"tl.static_assert(result.dtype == {type_name(like.dtype)}, 'the dtype differs')",
        f"tl.static_assert(len(result.shape) == {like.ndim}, 'the rank differs')",
        *(f"tl.static_assert(result.shape[{i}] == {n})" for i, n in enumerate(like.shape)),
        f"tl.store({cells('out', like.shape)}, result)",
    ]
    kernel = kernel_of(["out", *arguments], "\n".join(loads + lines + ending), **functions)
    kernel[(1,)](out, *arguments.values())
    return out


def check(code, expected, **inputs):
    """Exactly, the signs of zeros included."""
    found = evaluate(code, expected, **inputs)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))
