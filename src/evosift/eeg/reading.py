"""Read many recordings on a pool of workers, each holding one at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from evosift.eeg import archives, mne_warnings, uci
from evosift.eeg.events import is_chosen
from evosift.eeg.faults import UnreadableError, decoding, naming
from evosift.eeg.measure import TimeAxis
from evosift.eeg.recording import Recording, measure_recordings
from evosift.eeg.settings import Recipe
from evosift.eeg.sources import KAGGLE_HEADER_BYTES, Kind, Source, kind_of
from evosift.workers import Workers

UNREADABLE = "unreadable"
NOT_A_MATRIX = "not a matrix of numbers"
_TRIALS_IN_A_TASK = 8
"""One UCI trial takes about as long to hand to a thread as to read."""

type _Waiting = dict[int, list[tuple[Recording, np.ndarray]]]
"""UCI trials that are to be measured together, by their number of channels."""


def read_recordings(
    sources: list[Source], recipe: Recipe, n_jobs: int | None, skip_unreadable: bool
) -> Iterator[Recording]:
    """Yield the features of each recording, in order."""
    with ExitStack() as stack:
        if recipe.cleans or recipe.span or any(source.has_signals for source in sources):
            stack.enter_context(mne_warnings.catching())
        stack.enter_context(threadpool_limits(1, "blas"))
        workers = stack.enter_context(Workers(n_jobs))
        read = partial(_read_task, recipe=recipe, skip_unreadable=skip_unreadable)
        for recordings in workers.stream(read, _tasks(_unpack(sources, skip_unreadable))):
            yield from recordings


def _unpack(sources: list[Source], skip_unreadable: bool) -> Iterator[Source | Recording]:
    """Replace each archive by the trials in it."""
    for source in sources:
        if source.kind is not Kind.ARCHIVE:
            yield source
            continue
        try:
            with naming(source.where), decoding():
                yield from _members(source)
        except UnreadableError:
            if not skip_unreadable:
                raise
            yield Recording(source.name, skipped=UNREADABLE)


def _members(archive: Source) -> Iterator[Source | Recording]:
    assert archive.path is not None
    with archive.path.open("rb") as file:
        for name, member in archives.walk(file, archive.name):
            start = member.read(KAGGLE_HEADER_BYTES)
            kind = kind_of(name, start)
            if kind is Kind.UCI or kind is Kind.KAGGLE:
                yield Source(name, kind, content=start + member.read())
            elif kind is Kind.SIGNALS:
                yield Recording(name, skipped="inside an archive (unpack it first)")


def _tasks(items: Iterator[Source | Recording]) -> Iterator[list[Source | Recording]]:
    """Bundle UCI trials, and give every other recording a task of its own."""
    task = []
    for item in items:
        task.append(item)
        if len(task) == _TRIALS_IN_A_TASK or getattr(item, "kind", None) is not Kind.UCI:
            yield task
            task = []
    yield task


def _read_task(
    task: list[Source | Recording], recipe: Recipe, skip_unreadable: bool
) -> list[Recording]:
    recordings = []
    waiting: _Waiting = defaultdict(list)
    for item in task:
        if isinstance(item, Recording):
            recordings.append(item)
            continue
        try:
            with naming(item.where), mne_warnings.collecting() as concerns:
                recordings += _read(item, recipe, waiting)
            recordings[-1].concerns += concerns
        except UnreadableError:
            if not skip_unreadable:
                raise
            recordings.append(Recording(item.name, skipped=UNREADABLE))
    for alike in waiting.values():
        signals = np.array([signal for _, signal in alike])[:, None]
        measure_recordings(
            [recording for recording, _ in alike],
            signals,
            TimeAxis(uci.RATE, uci.N_SAMPLES),
            recipe,
        )
    return recordings


def _read(source: Source, recipe: Recipe, waiting: _Waiting) -> list[Recording]:
    if source.kind is Kind.OTHER:
        return [Recording(source.name, skipped=NOT_A_MATRIX)]
    if source.has_signals:
        from evosift.eeg.cutting import read_signals

        return [read_signals(source, recipe)]
    with decoding():
        content = source.path.read_bytes() if source.path else source.content
        if source.kind is Kind.KAGGLE:
            trials = list(uci.read_kaggle(content))
        else:
            trials = [trial] if (trial := uci.read_trial(content)) else []
    recordings = [_take_trial(source.name, trial, recipe, waiting) for trial in trials]
    return recordings or [Recording(source.name, skipped="empty")]


def _take_trial(name: str, trial: uci.UciTrial, recipe: Recipe, waiting: _Waiting) -> Recording:
    recording = Recording(name, trial.labels, locked=True, is_uci=True, events=(trial.stimulus,))
    recording.rate, recording.pass_band = uci.RATE, (0.0, uci.RATE / 2)
    recipe.check_for_trials()
    if recipe.events and not is_chosen(trial.stimulus, recipe.events):
        recording.skipped = "without the chosen events"
    elif recipe.cleans or recipe.span:
        from evosift.eeg.cutting import fill_from_trial

        fill_from_trial(recording, trial, recipe)
    else:
        picks = recording.choose_channels(trial.channels, recipe)
        waiting[len(picks)].append((recording, trial.microvolts[picks]))
    return recording
