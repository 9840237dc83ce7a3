"""Messages and progress on standard error, so that standard output holds only the answer."""

import time
import warnings
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from evosift.errors import EvosiftWarning
from evosift.studies.listener import Listener

_SECONDS_BETWEEN_LINES = 10


class Terminal(Listener):
    """Shows a bar on a terminal, and a plain line now and then when piped. Use it in ``with``."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._quiet, self._warnings = quiet, warnings.catch_warnings()
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
        self._bar = Progress(
            *columns, TextColumn("{task.fields[left]}"), console=self._console, transient=True
        )
        self._task = self._bar.add_task("", total=1.0, left="")
        self._started: float | None = None
        self._last_line = 0.0

    def __enter__(self) -> Self:
        self._warnings.__enter__()
        warnings.simplefilter("always", EvosiftWarning)
        warnings.showwarning = lambda message, *where, **more: self.warn(str(message))
        return self

    def __exit__(self, *exception: Any) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
        self._warnings.__exit__(*exception)

    def note(self, text: str) -> None:
        if not self._quiet:
            self._console.print(text)

    def warn(self, text: str) -> None:
        self._console.print(f"Warning: {text}", style="yellow")

    def progress(self, share: float, stage: str) -> None:
        if self._quiet:
            return
        now = time.monotonic()
        self._started = self._started or now
        left = _time_left((now - self._started) * (1 - share) / share) if 0.02 < share < 1 else ""
        if self._console.is_terminal:
            self._bar.update(self._task, description=stage, completed=share, left=left)
            self._bar.start()
        elif now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self._console.print(f"{stage}: {share:.0%}{left and ', '}{left}")


def _time_left(seconds: float) -> str:
    return f"about {seconds:.0f} s left" if seconds < 100 else f"about {seconds / 60:.0f} min left"
