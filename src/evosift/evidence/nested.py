"""Many whole searches at once, each on its own training rows."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from evosift.search.contracts import Outcome
from evosift.search.evolution import Evolution
from evosift.search.journal import Journal
from evosift.search.plan import Plan
from evosift.tables.dataset import Dataset
from evosift.workers import Workers

Found = TypeVar("Found")

_CELLS_AT_ONCE = 2**24  # searches on larger tables take turns, since each copies its rows
_SHARE_OF_SEARCHING = 0.8  # of a search's work: the rest comes after its last candidate


@dataclass(frozen=True, eq=False)
class Assignment:
    """One search. It sees ``rows`` of ``data`` and nothing else."""

    name: str
    data: Dataset
    rows: np.ndarray
    plan: Plan
    seed: int


class Searches:
    """Runs assignments on shared workers, keeps their journals, and counts their work."""

    def __init__(
        self,
        workers: Workers,
        expected: int,
        on_progress: Callable[[float], None],
        journals: Path | None = None,
    ) -> None:
        self.workers = workers
        self.candidates: dict[str, int] = {}
        self.networks_trained = 0
        self._expected, self._on_progress, self._journals = expected, on_progress, journals
        self._shares: dict[str, float] = {}
        self._lock = threading.Lock()
        # Drivers only decide and wait. While one decides, the workers train for the others.
        self._drivers = Workers(workers.count + (workers.count > 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.workers.__exit__(*exception)  # first, so that no driver goes on waiting for them
        self._drivers.__exit__(*exception)

    def run(
        self,
        assignments: Sequence[Assignment],
        then: Callable[[int, Dataset, Evolution], Found],
        deadline: float | None = None,
    ) -> list[Found]:
        """Search, and return ``then(position, training rows, evolution)`` for each assignment."""
        room = threading.Semaphore(max(1, _CELLS_AT_ONCE // assignments[0].data.values.size))

        def drive(position: int, assignment: Assignment) -> Found:
            with room:
                train = assignment.data.take(assignment.rows)
                evolution = self._search(assignment, train, deadline)
                found = then(position, train, evolution)
            with self._lock:
                self.candidates[assignment.name] = len(evolution.search.outcomes)
                self.networks_trained += evolution.n_trained
            self._report(assignment.name, 1.0)
            return found

        return self._drivers.map(drive, range(len(assignments)), assignments)

    def _search(self, assignment: Assignment, train: Dataset, deadline: float | None) -> Evolution:
        journal = Journal(self._journals and self._journals / f"{assignment.name}.log")
        evolution = Evolution(
            train, assignment.plan, assignment.seed, self.workers, journal=journal
        )
        budget = assignment.plan.n_candidates or evolution.default_candidates

        def report(outcomes: Sequence[Outcome]) -> None:
            self._report(assignment.name, _SHARE_OF_SEARCHING * min(1, len(outcomes) / budget))

        evolution.run(deadline, report)
        return evolution

    def _report(self, name: str, share: float) -> None:
        with self._lock:
            self._shares[name] = share
            self._on_progress(sum(self._shares.values()) / self._expected)
