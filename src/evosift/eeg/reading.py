"""Read many recordings on a pool of workers, each holding one at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from evosift.eeg import archives, uci
from evosift.eeg.block import Block, fill_blocks
from evosift.eeg.events import is_chosen
from evosift.eeg.faults import UnreadableError, decoding, naming
from evosift.eeg.measure import Clock
from evosift.eeg.settings import Recipe
from evosift.eeg.sources import KAGGLE_HEADER_BYTES, Kind, Source, kind_of
from evosift.workers import Workers

UNREADABLE = "unreadable"
_TRIALS_IN_A_TASK = 8

_Waiting = dict[int, list[tuple[Block, np.ndarray]]]
"""UCI trials that are to be measured together, by their number of channels."""


def read_blocks(
    sources: list[Source], recipe: Recipe, n_jobs: int | None, skip_unreadable: bool
) -> Iterator[Block]:
    """Yield the features of each recording, in order."""
    with ExitStack() as stack:
        if recipe.cleans or recipe.span or any(s.kind is Kind.SIGNALS for s in sources):
            import mne

            # MNE's log level is global, so it is set once and not by each thread.
            stack.enter_context(mne.use_log_level("error"))
        stack.enter_context(threadpool_limits(1, "blas"))
        workers = stack.enter_context(Workers(n_jobs))
        read = partial(_read_task, recipe=recipe, skip_unreadable=skip_unreadable)
        for blocks in workers.stream(read, _tasks(_unpack(sources, skip_unreadable))):
            yield from blocks


def _unpack(sources: list[Source], skip_unreadable: bool) -> Iterator[Source | Block]:
    """Replace each archive by the trials in it."""
    for source in sources:
        if source.kind is not Kind.ARCHIVE:
            yield source
            continue
        try:
            with naming(source), decoding():
                yield from _members(source)
        except UnreadableError:
            if not skip_unreadable:
                raise
            yield Block(source.name, skipped=UNREADABLE)


def _members(archive: Source) -> Iterator[Source | Block]:
    assert archive.path is not None
    with archive.path.open("rb") as file:
        for name, member in archives.walk(file, archive.name):
            start = member.read(KAGGLE_HEADER_BYTES)
            kind = kind_of(name, start)
            if kind is Kind.UCI or kind is Kind.KAGGLE:
                yield Source(name, kind, content=start + member.read())
            elif kind is Kind.SIGNALS:
                yield Block(name, skipped="inside an archive (unpack it first)")


def _tasks(items: Iterator[Source | Block]) -> Iterator[list[Source | Block]]:
    """Bundle UCI trials, which take about as long to hand to a thread as to read."""
    task = []
    for item in items:
        task.append(item)
        if len(task) == _TRIALS_IN_A_TASK or getattr(item, "kind", None) is not Kind.UCI:
            yield task
            task = []
    yield task


def _read_task(task: list[Source | Block], recipe: Recipe, skip_unreadable: bool) -> list[Block]:
    blocks = []
    waiting: _Waiting = defaultdict(list)
    for item in task:
        if isinstance(item, Block):
            blocks.append(item)
            continue
        try:
            with naming(item):
                blocks += _read(item, recipe, waiting)
        except UnreadableError:
            if not skip_unreadable:
                raise
            blocks.append(Block(item.name, skipped=UNREADABLE))
    for alike in waiting.values():
        signals = np.array([signal for _, signal in alike])[:, None]
        fill_blocks([block for block, _ in alike], signals, Clock(uci.RATE, uci.N_SAMPLES), recipe)
    return blocks


def _read(source: Source, recipe: Recipe, waiting: _Waiting) -> list[Block]:
    if source.kind is Kind.SIGNALS:
        from evosift.eeg.signals import read_signals

        return [read_signals(source, recipe)]
    with decoding():
        content = source.path.read_bytes() if source.path else source.content
        if source.kind is Kind.KAGGLE:
            trials = list(uci.read_kaggle(content))
        else:
            trials = [trial] if (trial := uci.read_trial(content)) else []
    blocks = [_take_trial(source.name, trial, recipe, waiting) for trial in trials]
    return blocks or [Block(source.name, skipped="empty")]


def _take_trial(name: str, trial: uci.Trial, recipe: Recipe, waiting: _Waiting) -> Block:
    block = Block(name, trial.labels, locked=True, is_uci=True, events=(trial.stimulus,))
    recipe.check_for_trials()
    if recipe.events and not is_chosen(trial.stimulus, recipe.events):
        block.skipped = "without the chosen events"
    elif recipe.cleans or recipe.span:
        from evosift.eeg.signals import fill_from_trial

        fill_from_trial(block, trial, recipe)
    else:
        picks = block.choose_channels(trial.channels, recipe)
        waiting[len(picks)].append((block, trial.microvolts[picks]))
    return block
