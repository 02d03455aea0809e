"""Tells which arguments a grid function reads, so that a launch need not name all the others."""

import dis
from types import CodeType

# Through these a function could reach its argument without naming it.
_INTROSPECTION = frozenset(("locals", "vars", "eval", "exec", "_getframe", "currentframe"))
_LOADS = ("LOAD_FAST", "LOAD_FAST_BORROW")


def _is_subscript(step: dis.Instruction) -> bool:
    return step.opname == "BINARY_SUBSCR" or (step.opname, step.argrepr) == ("BINARY_OP", "[]")


def keys_read(code: CodeType) -> set[str] | None:
    """None unless the function's only use of its argument is `argument["literal"]`."""
    if not code.co_argcount or _INTROSPECTION.intersection(code.co_names):
        return None
    argument = code.co_varnames[0]
    steps = list(dis.get_instructions(code))
    keys = set()
    for index, step in enumerate(steps):
        is_variable = step.opcode in dis.haslocal or step.opcode in dis.hasfree
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if not is_variable or argument not in names:
            continue
        if step.opname not in _LOADS or index + 2 >= len(steps):
            return None
        key, use = steps[index + 1 : index + 3]
        if key.opname != "LOAD_CONST" or type(key.argval) is not str or not _is_subscript(use):
            return None
        keys.add(key.argval)
    return keys
