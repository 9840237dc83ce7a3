"""Ending at once on Ctrl-C, or when a job scheduler asks."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

_SECONDS_TO_TIDY_UP = 0.6


@contextmanager
def ending_promptly(announce: Callable[[], None]) -> Iterator[None]:
    """On a signal, call ``announce``, unwind, and exit with the shell's code for that signal.

    Compiling, or another library's fit, cannot be interrupted, so unwinding gets only a moment.
    That is safe, because a run's folder is made to survive a kill.
    """
    codes: list[int] = []

    def stop(number: int, frame: object) -> None:
        if codes:
            return
        codes.append(128 + number)
        last_resort = threading.Timer(_SECONDS_TO_TIDY_UP, os._exit, codes)
        last_resort.daemon = True
        last_resort.start()
        announce()
        raise KeyboardInterrupt

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except BaseException:
        if codes:  # a library may have turned the interrupt into an error of its own
            raise typer.Exit(codes[0]) from None
        raise
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
