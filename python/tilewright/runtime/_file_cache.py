"""Folders in the cache for libraries' own files. Compiled kernels do not pass through here."""

import abc
import base64
import importlib
import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from .. import knobs


class CacheManager(abc.ABC):
    """The files that are kept under one key. Each method gives paths, not contents."""

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        self.key = key

    @abc.abstractmethod
    def get_file(self, filename: str) -> str | None: ...

    @abc.abstractmethod
    def put(self, data: object, filename: str, binary: bool = True) -> str: ...

    @abc.abstractmethod
    def get_group(self, filename: str) -> dict[str, str] | None: ...

    @abc.abstractmethod
    def put_group(self, filename: str, group: Mapping[str, str]) -> str: ...


class FileCacheManager(CacheManager):
    # Subclasses in other libraries use `cache_dir`, `lock_path` and `_make_path`.
    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        super().__init__(key)
        places = knobs.cache
        root = places.dump_dir if dump else places.override_dir if override else places.dir
        self.cache_dir = os.path.join(root, key)
        self.lock_path = self._make_path("lock")
        os.makedirs(self.cache_dir, exist_ok=True)

    def _make_path(self, filename: str) -> str:
        return os.path.join(self.cache_dir, filename)

    def has_file(self, filename: str) -> bool:
        return self.get_file(filename) is not None

    def get_file(self, filename: str) -> str | None:
        path = self._make_path(filename)
        return path if os.path.exists(path) else None

    def put(self, data: object, filename: str, binary: bool = True) -> str:
        """Writes bytes as they are, and anything else as text. No reader sees half a file."""
        draft = Path(self._make_path(f"{secrets.token_hex(8)}.part"))
        try:
            draft.write_bytes(data if isinstance(data, bytes) else str(data).encode())
            return str(draft.replace(self._make_path(filename)))
        finally:
            draft.unlink(missing_ok=True)

    def get_group(self, filename: str) -> dict[str, str] | None:
        """None unless the list is sound and every file in it still exists."""
        try:
            group = dict(json.loads(Path(self._make_path(f"{filename}.group")).read_bytes()))
            return group if all(map(os.path.exists, group.values())) else None
        except (OSError, TypeError, ValueError):
            return None

    def put_group(self, filename: str, group: Mapping[str, str]) -> str:
        return self.put(json.dumps(dict(group)), f"{filename}.group")


def _manager_class() -> type[CacheManager]:
    # The knob exists only once assigned: PyTorch takes it as a sign that kernels are kept this way.
    chosen: type[CacheManager] | None = getattr(knobs.cache, "manager_class", None)
    if chosen is None and (path := os.environ.get("TRITON_CACHE_MANAGER")):
        module, _, name = path.partition(":")
        if not (module and name):
            raise ValueError(f"TRITON_CACHE_MANAGER is {path!r}, but must be MODULE:CLASS")
        chosen = getattr(importlib.import_module(module), name)
    return chosen or FileCacheManager


def get_cache_manager(key: str) -> CacheManager:
    """The manager for a key of hexadecimal digits."""
    return _manager_class()(base64.b32encode(bytes.fromhex(key)).decode().rstrip("="))
