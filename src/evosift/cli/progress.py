"""Messages and progress on standard error, so that standard output holds only the answer."""

import logging
import os
import time
import warnings
from contextlib import ExitStack, suppress
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from evosift.cli.interrupts import ending_promptly
from evosift.errors import EvosiftWarning
from evosift.studies.listener import Listener

_SECONDS_BETWEEN_LINES = 10


class Terminal(Listener):
    """Shows a bar on a terminal, and a plain line now and then when piped. Use it in ``with``.

    ``on_interrupt`` says how to go on after Ctrl-C.
    """

    def __init__(self, quiet: bool = False, on_interrupt: str = "") -> None:
        self.started = time.monotonic()
        self._console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._quiet, self._on_interrupt, self._stack = quiet, on_interrupt, ExitStack()
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
        self._bar = Progress(
            *columns, TextColumn("{task.fields[left]}"), console=self._console, transient=True
        )
        self._task = self._bar.add_task("", total=1.0, left="")
        self._first_progress: float | None = None
        self._last_line = -float(_SECONDS_BETWEEN_LINES)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(ending_promptly(self._interrupted))
            stack.enter_context(warnings.catch_warnings())
            stack.callback(self._hide_bar)
            warnings.simplefilter("always", EvosiftWarning)
            warnings.showwarning = lambda message, *where, **more: self.warn(str(message))
            # Without a home folder it complains, and then does well with a temporary one.
            logging.getLogger("matplotlib").setLevel(logging.ERROR)
            from evosift.cli.compiling import on_first_compile

            stack.enter_context(on_first_compile(self.note))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def _hide_bar(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _interrupted(self) -> None:
        self._quiet = True
        # Past Python's streams, since the signal may have come in the middle of writing to them.
        restore = "\r\x1b[2K\x1b[?25h" if self._bar.live.is_started else ""
        with suppress(OSError):
            os.write(2, os.fsencode(f"{restore}Interrupted. {self._on_interrupt}".rstrip() + "\n"))

    def note(self, text: str) -> None:
        if not self._quiet:
            self._console.print(text)

    def warn(self, text: str) -> None:
        self._console.print(f"Warning: {text}", style="yellow")

    def progress(self, share: float, stage: str) -> None:
        if self._quiet:
            return
        now = time.monotonic()
        self._first_progress = self._first_progress or now
        spent = now - self._first_progress
        left = _time_left(spent * (1 - share) / share) if 0.02 < share < 1 else ""
        if self._console.is_terminal:
            self._bar.update(self._task, description=stage, completed=share, left=left)
            self._bar.start()
        elif now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self._console.print(f"{stage}: {share:.0%}{left and ', '}{left}")


def _time_left(seconds: float) -> str:
    return f"about {seconds:.0f} s left" if seconds < 100 else f"about {seconds / 60:.0f} min left"
