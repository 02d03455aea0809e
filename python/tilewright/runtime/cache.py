"""What other caches, such as PyTorch's, need to know. Our own cache of kernels is in C."""

import functools
import os

from .. import knobs
from ._file_cache import CacheManager, FileCacheManager, get_cache_manager

__all__ = ["CacheManager", "FileCacheManager", "get_cache_manager", "knobs", "triton_key"]


@functools.cache
def triton_key() -> str:
    """Changes whenever the installed compiler does."""
    from .. import __version__, _native

    library = os.stat(_native.__file__)
    return f"tilewright-{__version__}-{library.st_size}-{library.st_mtime_ns}"
