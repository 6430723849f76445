"""Defers the execution of each wtsync module, and of some slow libraries, until its first attribute is read.

A command uses about a third of the modules that it imports, and loading the rest takes longer than its git calls.
`from package import module` is therefore nearly free, while `from package.module import name` loads `module` at once.
"""

import functools
import os
import sys
import threading
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# Few commands use these.
_LAZY_LIBRARIES = ("difflib", "filecmp", "hashlib", "psutil", "random", "shlex", "shutil", "tempfile", "tomllib", "tty")

_lock = threading.RLock()
_loading_module_names: set[str] = set()
_list_files = functools.cache(os.listdir)


class _LazyModule(ModuleType):
    """Like the module type of importlib.util.LazyLoader, which is not thread-safe before Python 3.12.3."""

    def __getattribute__(self, name: str) -> Any:
        spec = super().__getattribute__("__spec__")
        if _is_defined_by_code(spec, name):
            with _lock:
                if type(self) is _LazyModule and spec.name not in _loading_module_names:
                    _load_module(self, spec)
        return ModuleType.__getattribute__(self, name)


def _is_defined_by_code(spec: ModuleSpec, name: str) -> bool:
    """Return False if the import system sets the attribute `name`, so that importing a submodule loads no package."""
    if name in ("__name__", "__path__", "__spec__"):
        return False
    return not spec.submodule_search_locations or f"{name}.py" not in _list_files(spec.submodule_search_locations[0])


def _load_module(module: ModuleType, spec: ModuleSpec) -> None:
    """Execute `module`. If that is interrupted, the next access starts again, since a rollback may need the module."""
    _loading_module_names.add(spec.name)
    try:
        SourceFileLoader(spec.name, str(spec.origin)).exec_module(module)
        module.__class__ = ModuleType
    finally:
        _loading_module_names.remove(spec.name)


class _LazyLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        module.__class__ = _LazyModule


class _LazyFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_lazy = name.startswith("wtsync.") or name in _LAZY_LIBRARIES
        spec = PathFinder.find_spec(name, path) if is_lazy else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _LazyLoader(name, spec.origin)
        return spec


def enable_lazy_imports() -> None:
    sys.meta_path.insert(0, _LazyFinder())
