"""Many whole searches at once, each on its own training rows."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from evosift.search.contracts import Evaluation
from evosift.search.evolution import Evolution
from evosift.search.journal import Journal
from evosift.search.plan import Plan
from evosift.tables.dataset import Dataset
from evosift.tables.memory import free_memory, release_memory
from evosift.workers import Workers, checkpoint

Found = TypeVar("Found")

_BYTES_AT_ONCE = 250e6  # jobs on larger tables take turns, since each copies its rows
_BYTES_FOR_A_CELL, _BYTES_FOR_AN_INPUT = 14, 8000  # the copy and its encoding; the fold scores
_SHARE_OF_SEARCHING = 0.8  # of a search's work: the rest comes after its last candidate


@dataclass(frozen=True, eq=False)
class Assignment:
    """One search. It sees ``rows`` of ``data`` and nothing else."""

    name: str
    data: Dataset
    rows: np.ndarray
    plan: Plan
    seed: int
    journal: Journal | None = field(default=None, repr=False)
    """Trials to start from, in place of those on disk."""


Then = Callable[[int, Dataset, Evolution], Found]
"""What to make of a search, given its position, its training rows and its evolution."""


class Searches:
    """Runs assignments on shared workers, keeps their journals, and counts their work."""

    def __init__(
        self,
        workers: Workers,
        expected: int,
        on_progress: Callable[[float], None],
        journals: Path | None = None,
    ) -> None:
        self.workers, self.expected, self.journals = workers, expected, journals
        self.candidates: dict[str, int] = {}
        self._on_progress = on_progress
        self._trained: dict[str, int] = {}
        self._shares: dict[str, float] = {}
        self._lock = threading.Lock()
        # Drivers only decide and wait. While one decides, the workers train for the others.
        self._drivers = Workers(workers.callers)
        self._passes = Workers(workers.callers // 2 or 1)
        spare = free_memory() / 3
        self._memory = _Allowance(spare if workers.is_remote else min(spare, _BYTES_AT_ONCE))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        pools = self.workers, self._drivers, self._passes
        for pool in pools:  # all at once, so that none goes on waiting for another
            pool.cancel()
        for pool in pools:
            pool.__exit__(*exception)

    @property
    def networks_trained(self) -> int:
        """The number of networks that the finished searches rest on."""
        return sum(self._trained.values())

    def journal(self, name: str) -> Journal:
        """Open the journal of a search."""
        return Journal(self.journals and self.journals / f"{name}.log")

    def run(
        self, assignments: Sequence[Assignment], then: Then[Found], deadline: float | None = None
    ) -> list[Found]:
        """Search, and return ``then(position, training rows, evolution)`` for each assignment."""

        def drive(position: int) -> Found:
            assignment = assignments[position]
            data, rows = assignment.data, assignment.rows
            train = data if len(rows) == len(data) else data.take(rows)
            evolution = self._search(assignment, train, deadline)
            found = then(position, train, evolution)
            self.candidates[assignment.name] = len(evolution.search.evaluations)
            self._trained[assignment.name] = evolution.n_trained
            self._report(assignment.name, 1.0)
            return found

        rows, inputs = assignments[0].data.values.shape
        size = inputs * (rows * _BYTES_FOR_A_CELL + _BYTES_FOR_AN_INPUT)
        return self.side_by_side(drive, range(len(assignments)), size)

    def side_by_side(
        self, job: Callable[[Any], Found], items: Sequence[Any], bytes_each: float
    ) -> list[Found]:
        """Map a job that waits for the workers, as many at once as they and memory allow."""

        def in_turn(item: Any) -> Found:
            self._memory.take(bytes_each)
            try:
                checkpoint()
                return job(item)
            finally:
                release_memory(bytes_each)
                self._memory.give_back(bytes_each)

        return self._drivers.map(in_turn, items)

    def passes(self, job: Callable[[Any], Found], items: Sequence[Any]) -> list[Found]:
        """Map a job that calls ``run``. One pass over the folds would not fill a large cluster."""
        return self._passes.map(job, items)

    def _search(self, assignment: Assignment, train: Dataset, deadline: float | None) -> Evolution:
        journal = assignment.journal or self.journal(assignment.name)
        evolution = Evolution(
            train, assignment.plan, assignment.seed, self.workers, journal=journal
        )
        budget = assignment.plan.n_candidates or evolution.default_candidates

        def report(evaluations: Sequence[Evaluation]) -> None:
            self._report(assignment.name, _SHARE_OF_SEARCHING * min(1, len(evaluations) / budget))

        evolution.run(deadline, report)
        return evolution

    def _report(self, name: str, share: float) -> None:
        with self._lock:
            self._shares[name] = max(share, self._shares.get(name, 0))
            self._on_progress(sum(self._shares.values()) / self.expected)


class _Allowance:
    """Bytes that jobs borrow. A job that needs more than there are runs alone."""

    def __init__(self, total: float) -> None:
        self._total, self._lent, self._changed = total, list[float](), threading.Condition()

    def take(self, size: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._lent or sum(self._lent) + size <= self._total)
            self._lent.append(size)

    def give_back(self, size: float) -> None:
        with self._changed:
            self._lent.remove(size)
            self._changed.notify_all()
