"""Compiling with Numba, and a disk cache whose failures cost only the time to compile again.

Numba's own cache raises when a file cannot be written or read. It also numbers its data files
through an index that it rewrites without a lock, so two processes can give one number to two
signatures or processors, and a third then runs the wrong machine code. This cache has no index:
each file is named after all that its code depends on, and starts with a checksum.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numba
from numba.core import caching, config, serialize
from numba.core.compiler import CompileResult


def compile_cached(
    function: Callable[..., Any], sources: Iterable[Path] = (), **options: Any
) -> Any:
    """Compile on first call, and cache on disk where that is possible.

    An edit to the function's file, or to any of ``sources``, compiles it again.
    """
    dispatcher: Any = numba.njit(function, **options)
    with suppress(OSError):  # there is no source file, as in a zip archive
        dispatcher._cache = _DiskCache(function, sources, options)
    return dispatcher


class _DiskCache(caching.NullCache):
    """One function's machine code, in the folders that Numba would use."""

    def __init__(
        self, function: Callable[..., Any], sources: Iterable[Path], options: dict[str, Any]
    ) -> None:
        file = inspect.getfile(function)
        self._name = function.__name__
        self._identity = (
            (function.__module__, function.__qualname__, function.__code__.co_firstlineno),
            [_digest(Path(file)), *map(_first_digest, sorted(sources))],
            (sys.version, numba.__version__, llvmlite.__version__, options),
        )
        locators: list[Any] = (
            [caching.UserProvidedCacheLocator]
            if config.CACHE_DIR  # type: ignore[attr-defined]
            else [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        )
        self._folders = [Path(locator(function, file).get_cache_path()) for locator in locators]

    @property
    def cache_path(self) -> str | None:
        """The first folder that can be written now."""
        return next((str(each) for each in self._folders if _write(each / ".probe", b"0")), None)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(sig, target_context.codegen())
        for folder in self._folders:
            with suppress(Exception):  # unpickling may raise anything, and compiling always serves
                checksum, _, code = (folder / name).read_bytes().partition(b"\n")
                if checksum == _checksum(name, code):
                    return CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        name, code = self._file_name(sig, cres.codegen), serialize.dumps(cres._reduce())
        for folder in self._folders:
            if _write(folder / name, _checksum(name, code) + b"\n" + code):
                return

    def _file_name(self, sig: Any, codegen: Any) -> str:
        key = repr((self._identity, str(sig), codegen.magic_tuple()))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


# A later edit does not change a callee that this process has already imported.
_first_digest = cache(_digest)


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).hexdigest().encode()


def _write(path: Path, content: bytes) -> bool:
    """Put a file in place in one step, and say whether that worked."""
    draft = path.with_name(f"{uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return False
    return True
