"""Compiling with Numba, wherever evosift is installed."""

from collections.abc import Callable
from typing import Any

import numba


def compile_cached(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first call, and cache on disk where that is possible."""
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the install nor the home folder can be written
        return numba.njit(function, **options)
