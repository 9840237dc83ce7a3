"""One pass from sources to rows: label, read, drop repeats, and keep count."""

import hashlib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evosift.eeg.events import is_chosen
from evosift.eeg.labels import Sheet, guess_subject, label_from_names
from evosift.eeg.reading import UNREADABLE, read_recordings
from evosift.eeg.recording import Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.sources import Kind, Source
from evosift.eeg.summary import Tally
from evosift.errors import EvosiftError, EvosiftWarning, counted, listing

UNLISTED = "not in the sheet"


@dataclass
class Extraction:
    recipe: Recipe
    n_jobs: int | None = None
    skip_unreadable: bool = False
    progress: Callable[[int], None] | None = None
    tally: Tally = field(default_factory=Tally)

    def label(self, sources: list[Source], sheet: Sheet | None) -> list[Source]:
        """Give each recording its subject and labels, and return those that are to be read."""
        signals = [source for source in sources if source.kind is Kind.SIGNALS]
        if (sheet or self.recipe.pattern) and len(signals) < len(sources):
            other = next(source for source in sources if source.kind is not Kind.SIGNALS)
            raise EvosiftError(
                f"{other.name} is an archive or part of the UCI study, whose trials carry their "
                "own labels. Leave it out, unpack it, or drop the sheet and pattern."
            )
        label_from_names(signals, self.recipe.pattern, must_match=True)
        unnamed = []
        for source in signals:
            subject = source.labels.get("subject") or guess_subject(source)
            row = sheet.look_up(source, subject or Path(source.name).stem) if sheet else {}
            if row is None:
                self.tally.skipped[UNLISTED].append(source.name)
                continue
            source.labels |= row
            if "subject" not in source.labels:
                source.labels["subject"] = subject or source.name
                unnamed.append((source, subject))
        self._note_guesses(unnamed)
        if sheet and (unused := sheet.unused()):
            self.tally.notes.append(f"In the sheet but not found: {listing(unused)}.")
        unlisted = set(self.tally.skipped.get(UNLISTED, ()))
        return [source for source in sources if source.name not in unlisted]

    def _note_guesses(self, guesses: list[tuple[Source, str | None]]) -> None:
        guesses = [(s, guess) for s, guess in guesses if "subject" not in _metadata_of(s)]
        if found := [(source, subject) for source, subject in guesses if subject]:
            source, subject = found[0]
            self.tally.notes.append(f"Subjects were read from names: {source.name} is {subject}.")
        if len(guesses) - len(found) > 1:
            self.tally.warnings.append(
                f"No subject is known for {counted(len(guesses) - len(found), 'recording')}, so "
                "each counts as another person. If anyone was recorded twice, give a sheet or a "
                "pattern with the subject, or scores will be too high."
            )

    def read(self, sources: list[Source], keep_repeats: bool = False) -> list[Recording]:
        """Return the recordings that have rows, or say why there are none."""
        recordings = read_recordings(sources, self.recipe, self.n_jobs, self.skip_unreadable)
        kept = []
        for count, recording in enumerate(
            recordings if keep_repeats else self._mark_repeats(recordings), 1
        ):
            self.tally.add(recording)
            if not recording.skipped:
                kept.append(recording)
            if self.progress:
                self.progress(count)
        if not keep_repeats or not kept:
            self._check_events()
        if not kept:
            reasons = " ".join(self.tally.losses() + self.tally.notes) or "No recording was found."
            raise EvosiftError(f"No rows could be made. {reasons}")
        if odd := self.tally.odd_scale:
            self.tally.warnings.append(
                f"The voltages of {listing(odd, 4)} are far from those of EEG. "
                "Check their unit: MNE objects hold volts."
            )
        return kept

    def warn(self, of_any_skip: bool = False) -> None:
        """Raise warnings for what the caller must not miss."""
        lost = self.tally.skips(None if of_any_skip else {UNLISTED, UNREADABLE})
        for message in lost + self.tally.warnings:
            warnings.warn(message, EvosiftWarning, stacklevel=3)

    def _mark_repeats(self, recordings: Iterator[Recording]) -> Iterator[Recording]:
        first_with: dict[object, str] = {}
        twins = []
        for recording in recordings:
            if not recording.skipped:
                digest = hashlib.blake2b(recording.values.tobytes(), digest_size=16).digest()
                key = (
                    digest,
                    recording.is_uci and (recording.labels["subject"], recording.labels["trial"]),
                )
                if key in first_with and recording.is_uci:
                    recording.skipped = "repeated"
                elif key in first_with:
                    twins.append(f"{first_with[key]} and {recording.name}")
                first_with.setdefault(key, recording.name)
            yield recording
        if twins:
            self.tally.notes.append(f"These hold the same signal: {listing(twins, 4)}.")

    def _check_events(self) -> None:
        if not (self.tally.used or self.tally.skipped.keys() - {UNLISTED, UNREADABLE}):
            return
        for wanted in self.recipe.events or []:
            if not any(is_chosen(event, [wanted]) for event in self.tally.events):
                found = listing(map(repr, self.tally.events), 20)
                raise EvosiftError(
                    f"No recording has the event {wanted!r}. "
                    + (f"Their events are: {found}." if found else "They have no events at all.")
                )


def _metadata_of(source: Source) -> list[str]:
    metadata = getattr(source.content, "metadata", None)
    return [] if metadata is None else list(metadata)
