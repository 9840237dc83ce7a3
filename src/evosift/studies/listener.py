"""How a study speaks while it runs."""

import warnings

from evosift.errors import EvosiftWarning


class Listener:
    """Hears a study's messages, from any thread. This one only raises its warnings."""

    started: float | None = None
    """When the user began to wait, by ``time.monotonic``, if that was before the study's call."""

    def note(self, text: str) -> None:
        """Something was inferred or decided."""

    def warn(self, text: str) -> None:
        """The answer may mislead."""
        warnings.warn(text, EvosiftWarning, stacklevel=2)

    def announce(self, notes: list[str], warnings: list[str]) -> None:
        """Hear several of each."""
        for text in notes:
            self.note(text)
        for text in warnings:
            self.warn(text)

    def progress(self, share: float, stage: str) -> None:
        """This share of the work, from 0 to 1, is done."""
