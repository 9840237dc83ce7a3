"""An account of what went into a table and what was left out."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from evosift.eeg.concerns import HARMLESS, THREATS, Topic
from evosift.eeg.recording import Recording
from evosift.errors import counted, listing

MOST_CLASSES = 10
"""A column with more values is unlikely to be the target, and would flood the summary."""
PLAUSIBLE_MICROVOLTS = (0.5, 20_000)
"""EEG spans tens of microvolts, so a unit that is wrong by a thousand falls outside."""
_NOT_CLASSES = {"subject", "recording", "trial", "window", "start"}


@dataclass
class Tally:
    """Counts that grow as recordings are read."""

    used: int = 0
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    dropped: Counter[str] = field(default_factory=Counter)
    left_out: dict[str, None] = field(default_factory=dict)
    dead: Counter[str] = field(default_factory=Counter)
    present: Counter[str] = field(default_factory=Counter)
    events: dict[str, None] = field(default_factory=dict)
    error_trials: int = 0
    odd_scale: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Notes that also reach a caller who never reads the summary."""
    threats: list[dict[str, Any]] = field(default_factory=list)
    """What a study of the table must hear. No message names a file or a person."""
    concerns: dict[Topic, dict[str, list[str]]] = field(default_factory=dict)
    """By topic, the details of each recording."""

    def threaten(self, kind: str, message: str, columns: list[str] | None = None) -> None:
        self.threats.append({"kind": kind, "columns": columns or [], "message": message})

    def voice_concerns(self) -> None:
        """Turn the recordings' concerns into notes, warnings and threats."""
        for topic, details_of in self.concerns.items():
            names_with = defaultdict(list)
            for name, details in details_of.items():
                names_with[listing(filter(None, details), 3)].append(name)
            groups = [
                listing(names, 3) + f" ({detail})" * bool(detail)
                for detail, names in names_with.items()
            ]
            line = f"{topic.value}: {listing(groups, 4)}."
            (self.notes if topic in HARMLESS else self.warnings).append(line)
            if topic in THREATS:
                kind, text = THREATS[topic]
                self.threaten(kind, text.format(recordings=counted(len(details_of), "recording")))

    def add(self, recording: Recording) -> None:
        for topic, detail in dict.fromkeys(recording.concerns):
            self.concerns.setdefault(topic, {}).setdefault(recording.name, []).append(detail)
        self.dropped.update(recording.dropped)
        self.events.update(dict.fromkeys(recording.events))
        if recording.skipped:
            self.skipped[recording.skipped].append(recording.name)
            return
        self.used += 1
        self.left_out.update(dict.fromkeys(recording.left_out))
        self.dead.update(recording.dead)
        self.present.update(recording.channels)
        self.error_trials += recording.is_uci and recording.labels["stimulus"].endswith("err")
        if not PLAUSIBLE_MICROVOLTS[0] < recording.amplitude < PLAUSIBLE_MICROVOLTS[1]:
            self.odd_scale.append(recording.name)

    def skips(self, reasons: set[str] | None = None) -> list[str]:
        """Name the files that were skipped, for these reasons or for any."""
        return [
            f"Skipped {counted(len(names), 'file')}, {reason}: {listing(names)}."
            for reason, names in self.skipped.items()
            if reasons is None or reason in reasons
        ]

    def losses(self) -> list[str]:
        """Say which files and windows are not in the table, and why."""
        return self.skips() + [
            f"Left out {counted(count, 'window')}: {reason}."
            for reason, count in self.dropped.items()
        ]

    def describe(self, table: pd.DataFrame, bookkeeping: list[str], features: list[str]) -> str:
        """Return the summary that the command prints."""
        row = "trial" if "trial" in bookkeeping else "window"
        subjects = counted(table["subject"].nunique(), "subject")
        lines = [f"{counted(len(table), row)} of {subjects}, from {counted(self.used, 'file')}."]
        if self.present:
            lines.append(
                f"{counted(len(self.present), 'channel')} × {counted(len(features), 'feature')}: "
                f"{listing(features, 24)}."
            )
        lines += _classes(table, bookkeeping, row) + self.losses() + self._channels()
        if self.error_trials:
            lines.append(
                f"Kept {counted(self.error_trials, 'trial')} with a wrong answer; "
                "their stimulus ends in 'err'."
            )
        return "\n".join(lines + self.notes + self.warnings)

    def _channels(self) -> list[str]:
        dead = [f"{name} ({counted(count, 'file')})" for name, count in self.dead.most_common()]
        partial = [name for name, count in self.present.items() if count < self.used]
        findings = {
            "Channels left out": list(self.left_out),
            "Channels that are dead or marked bad, at times or throughout": dead,
            "Channels that only some recordings have, empty in the others": partial,
        }
        return [f"{title}: {listing(names, 12)}." for title, names in findings.items() if names]


def _classes(table: pd.DataFrame, bookkeeping: list[str], row: str) -> list[str]:
    lines = []
    for name in bookkeeping:
        column = table[name]
        if name in _NOT_CLASSES or not 0 < column.nunique() <= MOST_CLASSES:
            continue
        levels = np.where(column.isna(), "(empty)", column.astype(object).map(str))
        parts = [
            f"{level}: {counted(len(subjects), row)} of {counted(subjects.nunique(), 'subject')}"
            for level, subjects in table["subject"].groupby(levels)
        ]
        lines += [f"By {name}:", *(f"  {part}" for part in parts)]
    return lines
