"""The public functions of `libdevice`: each promotes its arguments and builds one math op."""

import triton.language as tl


def _unary(name, x):
    x = tl.cast(x, tl.float32) if isinstance(x, (int, float)) else x
    if x.dtype == tl.float64:
        return tl._math(name, tl.float64, x)
    else:
        return tl._math(name, tl.float32, x.to(tl.float32))


def rsqrt(arg0):
    return _unary("rsqrt", arg0)


def tanh(arg0):
    return _unary("tanh", arg0)
