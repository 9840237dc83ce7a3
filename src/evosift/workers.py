"""Where the work runs: a pool of threads that stops promptly when asked."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any, Self

import joblib

from evosift.errors import EvosiftError

_this_thread = threading.local()


def count_workers(n_jobs: int | None) -> int:
    """Turn scikit-learn's ``n_jobs`` into a count, within the process's CPU allowance.

    None is one, unless an enclosing ``joblib.parallel_config`` gives a number.
    """
    if n_jobs is None:
        # Not effective_n_jobs, which counts the backend's processes: these are local threads.
        n_jobs = joblib.parallel.get_active_backend()[1] or 1
    if n_jobs == 0 or not hasattr(n_jobs, "__index__"):
        raise EvosiftError(
            f"The number of jobs cannot be {n_jobs!r}. Give 1 or more, or -1 for every core."
        )
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


def checkpoint() -> None:
    """End the calling task if its pool is closing. Long tasks call this many times a second."""
    closing = getattr(_this_thread, "closing", None)
    if closing is not None and closing.is_set():
        raise CancelledError


class Workers:
    """Run tasks on threads and return their results in order. Use it in a ``with`` block."""

    is_remote = False

    def __init__(self, n_jobs: int | None = None) -> None:
        self.count = count_workers(n_jobs)
        self.callers = self.count + (self.count > 1)
        """How many searches keep these workers busy, as each pauses between its generations."""
        self._closing = threading.Event()
        self._pool = ThreadPoolExecutor(
            self.count, "evosift", setattr, (_this_thread, "closing", self._closing)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cancel()
        self._pool.shutdown()

    def cancel(self) -> None:
        """Drop the tasks that wait, and end the others at their next ``checkpoint``."""
        self._closing.set()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def map[Value](self, function: Callable[..., Value], *columns: Iterable[Any]) -> list[Value]:
        """Like the built-in ``map``, all at once."""
        return list(self._pool.map(function, *columns))

    def spread[Value](
        self, function: Callable[..., Value], shared: Any, *columns: Iterable[Any]
    ) -> list[Value]:
        """Like ``map``, with ``shared`` as each call's first argument, for heavy work.

        On a cluster ``shared`` travels once to each worker, so it must not change, and
        ``function`` should hold no data of its own.
        """
        return self.map(partial(function, shared), *columns)

    def stream[Value](
        self, function: Callable[..., Value], items: Iterable[Any]
    ) -> Iterator[Value]:
        """Like ``map``, but hold only a few items and results at a time."""
        return self._pool.map(function, items, buffersize=2 * self.count)
