"""One pass from sources to rows: label, read, drop repeats, and keep count."""

import hashlib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evosift.eeg.events import is_chosen
from evosift.eeg.labels import Sheet, guess_subject, label_from_names
from evosift.eeg.people import is_group, labels_that_vary, number_within_groups
from evosift.eeg.reading import NOT_A_MATRIX, UNREADABLE, read_recordings
from evosift.eeg.recording import Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.sources import Kind, Source, bids_root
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
        signals = [source for source in sources if source.has_signals]
        other = next((s for s in sources if not s.has_signals and s.kind is not Kind.OTHER), None)
        if (sheet or self.recipe.pattern) and other:
            raise EvosiftError(
                f"{other.name} is an archive or part of the UCI study, whose trials carry their "
                "own labels. Leave it out, unpack it, or drop the sheet and pattern."
            )
        label_from_names(signals, self.recipe.pattern, must_match=True)
        unnamed, listed, as_named = [], [], []
        for source in signals:
            subject = source.labels.get("subject") or guess_subject(source)
            row = sheet.look_up(source, subject or Path(source.name).stem) if sheet else {}
            if row is None:
                self.tally.skipped[UNLISTED].append(source.name)
                continue
            listed.append(source)
            # A subject that a sheet or BIDS states is taken at its word.
            if "subject" not in row and not (source.path and bids_root(source.path)):
                as_named.append((source, {"subject": subject} | row | source.labels))
            source.labels |= row
            if "subject" not in source.labels:
                source.labels["subject"] = subject or source.name
                unnamed.append((source, subject))
        self._note_guesses(unnamed)
        self._tell_people_apart(as_named, sheet)
        self._check_groups([source.labels for source in listed])
        self.tally.notes += sheet.notes if sheet else []
        if sheet and (unused := sheet.unused()):
            self.tally.notes.append(f"In the sheet but not found: {listing(unused)}.")
        unlisted = set(self.tally.skipped.get(UNLISTED, ()))
        return [source for source in sources if source.name not in unlisted]

    def _tell_people_apart(
        self, as_named: list[tuple[Source, dict[str, Any]]], sheet: Sheet | None
    ) -> None:
        if not (groups := number_within_groups(as_named)):
            return
        person_of: dict[int, str] = {}
        for source, labels in as_named:
            person = source.labels["subject"] = labels["subject"] or source.labels["subject"]
            if (
                sheet
                and (other := person_of.setdefault(sheet.row_of[source.name], person)) != person
            ):
                raise EvosiftError(
                    f"One row of the sheet fits both {other} and {person}. Give each a row, with "
                    f"a column {groups[0]!r} or 'file' that tells them apart."
                )
        self.tally.notes.append(
            f"The same subject numbers stand in more than one {listing(groups)}, so they count as "
            f"different people, such as {as_named[0][0].labels['subject']}. If they are the same "
            "people, call that label 'condition', or give a sheet with file and subject."
        )

    def _check_groups(self, recordings: list[dict[str, Any]]) -> None:
        """Warn of subjects that still stand in two groups, or in two folders that may be groups."""
        above_subject = (self.recipe.pattern or "").lower().partition("{sub")[0]
        for name in labels_that_vary(recordings):
            verdict = is_group(name, recordings)
            if verdict or (verdict is None and f"{{{name.lower()}}}" in above_subject):
                message = (
                    f"Some subjects appear under more than one value of {name!r}, and each counts "
                    "as one person. If they are different people, give each a subject of their own."
                )
                self.tally.warnings.append(message)
                self.tally.threaten("subjects_in_several_groups", message, [name])

    def _note_guesses(self, guesses: list[tuple[Source, str | None]]) -> None:
        guesses = [(s, guess) for s, guess in guesses if "subject" not in _metadata_of(s)]
        if found := [(source, subject) for source, subject in guesses if subject]:
            source, subject = found[0]
            self.tally.notes.append(f"Subjects were read from names: {source.name} is {subject}.")
        if len(guesses) - len(found) > 1:
            message = (
                f"No subject is known for {counted(len(guesses) - len(found), 'recording')}, so "
                "each counts as another person. If anyone was recorded twice, give a sheet or a "
                "pattern with the subject, or scores will be too high."
            )
            self.tally.warnings.append(message)
            self.tally.threaten("unknown_subjects", message, ["subject"])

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
        self.tally.voice_concerns()
        if not keep_repeats or not kept:
            self._check_events()
        if not kept:
            reasons = " ".join(self.tally.losses() + self.tally.notes + self.tally.warnings)
            raise EvosiftError(f"No rows could be made. {reasons or 'No recording was found.'}")
        if odd := self.tally.odd_scale:
            self.tally.warnings.append(
                f"The voltages of {listing(odd, 4)} are far from those of EEG. "
                "Check their unit: MNE objects hold volts, and --unit is for files that state none."
            )
        units = sorted({recording.judged_unit for recording in kept if recording.judged_unit})
        if len(units) > 1 or 0 < len(odd) < len(kept):
            message = (
                "The recordings differ so much in size that they may not share a unit. If that "
                "goes with the outcome, the score shows the unit and not the brain."
            )
            self.tally.warnings.append(message)
            self.tally.threaten("scale", message)
        return kept

    def warn(self, of_any_skip: bool = False) -> None:
        """Raise warnings for what the caller must not miss."""
        lost = self.tally.skips(None if of_any_skip else {UNLISTED, UNREADABLE, NOT_A_MATRIX})
        for message in lost + self.tally.warnings:
            warnings.warn(message, EvosiftWarning, stacklevel=3)

    def _mark_repeats(self, recordings: Iterator[Recording]) -> Iterator[Recording]:
        first_with: dict[object, Recording] = {}
        twins, n_shared = [], 0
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
                    twins.append(f"{first_with[key].name} and {recording.name}")
                    n_shared += first_with[key].labels["subject"] != recording.labels["subject"]
                first_with.setdefault(key, recording)
            yield recording
        if twins:
            self.tally.notes.append(f"These hold the same signal: {listing(twins, 4)}.")
        if n_shared:
            self.tally.threaten(
                "repeated_recordings",
                f"The signal of another subject is repeated in {counted(n_shared, 'recording')}, "
                "so held-out people may not be new to the model.",
                ["subject"],
            )

    def _check_events(self) -> None:
        if not (
            self.tally.used or self.tally.skipped.keys() - {UNLISTED, UNREADABLE, NOT_A_MATRIX}
        ):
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
