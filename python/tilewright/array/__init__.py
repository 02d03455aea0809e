"""Arrays on the CPU and on CUDA, as the Array API standard describes them."""

# ruff: noqa: F403, F405
import importlib as _importlib
import typing as _typing

# Each module below names what it offers in its `__all__`.
from . import (  # noqa: F401  # these add methods to Array
    _dask,
    _interop,
    _methods,
    _numpy_dispatch,
    _pickling,
    _printing,
)
from ._bound import Array as Array
from ._constants import *
from ._conversion import *
from ._creation import *
from ._derivatives import *
from ._dlpack import *
from ._dtype import DType as DType
from ._dtype_functions import *
from ._einsum import *
from ._errors import AxisError as AxisError
from ._fusion import *
from ._indexing import *
from ._inspection import *
from ._joining import *
from ._operations import *
from ._products import *
from ._sorting import *
from ._user_functions import *
from ._views import *

__array_api_version__ = "2025.12"

# Each is imported on first use.
_SUBMODULES = ("blas", "fft", "linalg", "nn", "random", "sparse")

if _typing.TYPE_CHECKING:
    from . import blas as blas
    from . import fft as fft
    from . import linalg as linalg
    from . import nn as nn
    from . import random as random
    from . import sparse as sparse
else:  # a type checker follows the imports, but could not follow this
    __all__ = [name for name in dir() if not name.startswith("_")]
    __all__ += ["__array_api_version__", "__array_namespace_info__"]

    def __getattr__(name: str) -> _typing.Any:
        if name not in _SUBMODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _importlib.import_module(f"{__name__}.{name}")


_dask.register()
