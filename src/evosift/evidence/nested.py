"""Nested cross-validation: one ``fit`` for each outer fold, on shared workers."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from evosift.config import SearchConfig, StudyConfig
from evosift.search.fitting import Fit, fit
from evosift.search.journal import Journal
from evosift.tables.dataset import Dataset
from evosift.tables.memory import free_memory, release_memory
from evosift.tables.splits import Fold
from evosift.tables.write import writing_whole
from evosift.workers import Workers, checkpoint

_BYTES_AT_ONCE = 250e6
"""Each job copies its rows, so on larger tables they take turns and more cores need no more."""


@dataclass(frozen=True, eq=False)
class FoldResult:
    """A fit that saw only a fold's training rows, and its predictions for the held-out ones."""

    fold: Fold
    fit: Fit
    predicted: np.ndarray


class Runner:
    """Runs fits side by side, keeps their journals, and counts their work. Use it in ``with``."""

    def __init__(
        self,
        workers: Workers,
        seed: int,
        on_progress: Callable[[float, str], None] = lambda share, stage: None,
        folder: Path | None = None,
        started: float = 0.0,
    ) -> None:
        self.workers, self.seed, self.folder, self.started = workers, seed, folder, started
        self.expected, self.stage = 0.0, ""
        """For progress: the whole work, counted in fits, and the name of what is going on."""
        self.deadline: float | None = None
        """Searches stop then, on the clock of ``time.monotonic``."""
        self.candidates: dict[str, int] = {}
        self.networks: dict[str, int] = {}
        self._on_progress, self._lock = on_progress, threading.Lock()
        self._shares: dict[str, float] = {}
        self._open_journals: dict[str, Journal] = {}
        # These threads only decide and wait. While one decides, the workers train for the others.
        self.side_by_side = Workers(workers.callers)
        self.passes = Workers(workers.callers // 2 or 1)
        """For whole cross-validations, since one alone would not fill a large cluster."""
        spare = free_memory() / 3
        self._spare = spare if workers.is_remote else min(spare, _BYTES_AT_ONCE)
        self._borrowed, self._returned = list[float](), threading.Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        pools = self.workers, self.side_by_side, self.passes
        for pool in pools:  # all at once, so that none goes on waiting for another
            pool.cancel()
        for pool in pools:
            pool.__exit__(*exception)

    def seed_for(self, *keys: int) -> int:
        """Return the seed of one part of the work."""
        return int(np.random.SeedSequence([self.seed, *keys]).generate_state(1)[0])

    def journal(self, name: str) -> Journal:
        """Open the journal of a search."""
        kept = self._open_journals.pop(name, None)
        return kept or Journal(self.folder and self.folder / f"{name}.log")

    def cross_validate(
        self,
        name: str,
        config: SearchConfig,
        data: Dataset,
        folds: Mapping[int, Fold] | Sequence[Fold],
        short_list: int | None = None,
    ) -> list[FoldResult]:
        """Fit each fold. Its number, by default from 1, names its journal and decides its seed."""

        def run(numbered: tuple[int, Fold]) -> FoldResult:
            number, fold = numbered
            label, usual = f"{name}-{number}", config.n_candidates or 80
            found = fit(
                config,
                data if len(fold.train) == len(data) else data.take(fold.train),
                self.seed_for(number),
                self.workers,
                journal=self.journal(label),
                deadline=self.deadline,
                callback=lambda tried: self.report(label, 0.9 * min(1, len(tried) / usual)),
                short_list=short_list,
            )
            self.candidates[label] = len(found.history.candidates)
            self.networks[label] = found.n_trained
            self.report(label, 1.0)
            return FoldResult(fold, found, found.model.predict(data.values[fold.test]))

        numbered = folds.items() if isinstance(folds, Mapping) else enumerate(folds, 1)
        return self.map(run, list(numbered), data)

    def map[Item, Found](
        self, job: Callable[[Item], Found], items: Sequence[Item], data: Dataset
    ) -> list[Found]:
        """Map a job that copies ``data`` and waits for the workers, as memory allows."""
        # The copy and its encoding, and for each input a search's fold scores.
        size = data.values.shape[1] * (14 * len(data) + 8000)

        def in_turn(item: Item) -> Found:
            with self._borrowing(size):
                checkpoint()
                return job(item)

        return self.side_by_side.map(in_turn, items)

    def affordable(self, config: StudyConfig, data: Dataset, fold: Fold, end: float) -> int:
        """Search the first outer fold against the clock, and return what all searches can afford.

        Nothing else depends on the clock, so that number of candidates repeats the run, and a
        resumed run keeps it.
        """
        record = self.folder and self.folder / "candidates.json"
        if record and record.exists():
            return int(json.loads(record.read_text()))
        journal, started = self.journal("fold-1"), time.monotonic()
        replayed, train = len(journal.fold_scores), data.take(fold.train)
        deadline = started + 0.7 * (end - started) / self.expected  # the rest trains its model
        pilot = fit(
            config,
            train,
            self.seed_for(1),
            self.workers,
            journal=journal,
            deadline=deadline,
            short_list=config.short_list,
        )
        self._open_journals["fold-1"], now = journal, time.monotonic()
        fixed = now - started - pilot.history.seconds
        trained = max(1, len(journal.fold_scores) - replayed)
        searching = pilot.history.seconds * len(journal.fold_scores) / trained
        count = affordable(
            len(pilot.history.candidates), searching, fixed, self.expected, end - now
        )
        if record:
            with writing_whole(record) as draft:
                draft.write_text(str(count))
        return count

    def begin(self, stage: str) -> None:
        """Name the stage that starts now."""
        self.stage = stage
        self.report(stage, 0.0)

    def report(self, label: str, done: float) -> None:
        """Say how many fits' worth of work one part has done."""
        with self._lock:
            self._shares[label] = done
            self._on_progress(
                min(1.0, sum(self._shares.values()) / (self.expected or 1)), self.stage
            )

    @contextmanager
    def _borrowing(self, size: float) -> Iterator[None]:
        """Wait for some spare bytes. A job that needs more than there are runs alone."""
        with self._returned:
            self._returned.wait_for(
                lambda: not self._borrowed or sum(self._borrowed) + size <= self._spare
            )
            self._borrowed.append(size)
        try:
            yield
        finally:
            release_memory(size)
            with self._returned:
                self._borrowed.remove(size)
                self._returned.notify_all()


def affordable(reached: int, searching: float, fixed: float, n_fits: float, left: float) -> int:
    """Return the candidates for each search, given the seconds that the pilot spent on ``reached``.

    Every fit costs the ``fixed`` seconds, and all but the pilot have still to search.
    """
    for_each = (left - n_fits * fixed) / max(n_fits - 1, 1)
    return int(np.clip(reached * for_each / max(searching, 1e-9), 1, reached))
