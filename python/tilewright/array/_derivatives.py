"""Derivatives of functions of arrays. The rules are in src/array/tape."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from . import _bound
from ._bound import Array, stop_gradient
from ._conversion import asarray
from ._creation import ones_like
from ._errors import require_array

__all__ = ["grad", "jvp", "stop_gradient", "vjp"]


def _leaves(tree: Any, model: Any) -> Iterator[Any]:
    """What nested tuples, lists and dicts hold. They must be nested as `model` is."""
    if not isinstance(model, tuple | list | dict):
        yield tree
        return
    if isinstance(model, dict):
        keys: Iterable[Any] = model
        agrees = isinstance(tree, dict) and tree.keys() == model.keys()
        wanted = f"a dict with the keys {list(model)}"
    else:
        keys = range(len(model))
        agrees = isinstance(tree, tuple | list) and len(tree) == len(model)
        wanted = f"a tuple or list of length {len(model)}"
    if not agrees:
        raise TypeError(f"tangents and cotangents must be nested as their values are: {wanted}")
    for key in keys:
        yield from _leaves(tree[key], model[key])


def _rebuild(model: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(model, dict):
        return {key: _rebuild(item, leaves) for key, item in model.items()}
    if not isinstance(model, tuple | list):
        return next(leaves)
    items = [_rebuild(item, leaves) for item in model]
    return getattr(model, "_make", list if isinstance(model, list) else tuple)(items)


def _as_input(value: Any) -> Array:
    return asarray(value) if isinstance(value, float) else require_array(value)


def _beside(value: Any, model: Array) -> Array:
    if isinstance(value, int | float):
        return asarray(value, dtype=model.dtype, device=model.device)
    return require_array(value)


def _outputs_of(result: Any) -> list[Array]:
    outputs = list(_leaves(result, result))
    for output in outputs:
        if not isinstance(output, Array):
            raise TypeError(
                f"the function returned a value of type {type(output).__name__}; it must return "
                "arrays, or tuples, lists and dicts of them"
            )
        _bound.computed(output)  # if `fuse` has put it off, it must be computed under the tape
    return outputs


def jvp(
    function: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], /
) -> tuple[Any, Any]:
    """`function(*primals)`, and its derivative along the tangents, by forward mode.

    Arguments and results are arrays of real floats, or tuples, lists and dicts of them. The
    function gets copies of the arguments, and a Python float as an array of rank 0.
    """
    if not isinstance(primals, tuple | list):
        raise TypeError("jvp() takes a tuple of arguments, and a tuple of their tangents")
    inputs = [_as_input(leaf) for leaf in _leaves(primals, primals)]
    pairs = [(x, _beside(t, x)) for x, t in zip(inputs, _leaves(tangents, primals), strict=True)]

    def run(tape: object) -> tuple[Any, Any]:
        result = function(*_rebuild(primals, (_bound.tape_trace(tape, *pair) for pair in pairs)))
        found = (_bound.tape_tangent(tape, output) for output in _outputs_of(result))
        return result, _rebuild(result, found)

    result, tangent = _bound.call_with_tape(run, False)
    return result, tangent


def vjp(function: Callable[..., Any], /, *primals: Any) -> tuple[Any, Callable[[Any], Any]]:
    """`function(*primals)`, and a function from its result's cotangent to a tuple of gradients.

    That has one for each argument, and may be called many times. Values are as for `jvp`.
    """
    inputs = [_as_input(leaf) for leaf in _leaves(primals, primals)]
    input_count = len(inputs)

    def run(tape: object) -> tuple[object, Any, list[Array]]:
        result = function(*_rebuild(primals, (_bound.tape_trace(tape, x) for x in inputs)))
        return tape, result, _outputs_of(result)

    tape, result, outputs = _bound.call_with_tape(run, True)
    # The caller may change its own lists and dicts.
    input_nesting = _rebuild(primals, iter(range(input_count)))
    output_nesting = _rebuild(result, iter(outputs))

    def pull_back(cotangent: Any) -> Any:
        cotangents = map(_beside, _leaves(cotangent, output_nesting), outputs)
        gradients = _bound.tape_pull_back(tape, (*outputs, *cotangents), input_count)
        return _rebuild(input_nesting, iter(gradients))

    return result, pull_back


def grad(function: Callable[..., Any], /, argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """The gradient of a function whose result is an array of rank 0, by reverse mode.

    It is taken with respect to the positional argument `argnums`, or to each of several.
    """
    if not callable(function):
        raise TypeError(f"grad() takes a function, not {function!r}")
    wanted = (argnums,) if isinstance(argnums, int) else tuple(argnums)

    @functools.wraps(function)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        positions = [i % len(args) for i in wanted if -len(args) <= i < len(args)]
        if len(set(positions)) != len(wanted):
            raise TypeError(
                f"argnums is {argnums}, but must name different ones of the {len(args)} "
                "positional arguments"
            )

        def of_wanted(*values: Any) -> Any:
            traced = dict(zip(positions, values, strict=True))
            return function(*(traced.get(i, arg) for i, arg in enumerate(args)), **kwargs)

        result, pull_back = vjp(of_wanted, *(args[i] for i in positions))
        if not isinstance(result, Array) or result.ndim:
            found = f"the shape {result.shape}" if isinstance(result, Array) else "several arrays"
            raise TypeError(f"grad() needs a result of rank 0, but got {found}; sum it, or use vjp")
        gradients = pull_back(ones_like(result))
        return gradients[0] if isinstance(argnums, int) else gradients

    return gradient
