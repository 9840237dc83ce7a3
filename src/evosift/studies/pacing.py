"""Fitting a study into the time allowed, by choosing the number of candidates and nothing else.

One search goes first, against the clock, and the others take as many candidates as it could afford.
So that number alone repeats the run, and a resumed run keeps it.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba.core import event

from evosift.evidence.nested import Assignment, Found, Searches, Then
from evosift.nets.settings import NetSettings
from evosift.nets.training import Job, TrainingSet, train
from evosift.results.disk import write_json
from evosift.search.evolution import Evolution
from evosift.tables.dataset import Dataset

_SHARE_FOR_SEARCHING = 0.6
_SECONDS_TO_CONCLUDE, _SECONDS_TO_CONCLUDE_A_ROW, _SHARE_TO_CONCLUDE = 5.0, 3e-5, 0.1
_DECISION = "candidates.json"


@dataclass(frozen=True)
class Paced[Found]:
    """The first searches' findings, and the terms for any that follow."""

    found: list[Found]
    n_candidates: int
    deadline: float | None
    """When the time is up. Searches stop then, should the machine have slowed down."""


def run_within(
    searches: Searches, assignments: Sequence[Assignment], then: Then[Found], end: float
) -> Paced[Found]:
    """Run these, and leave time until ``end`` for the other expected searches and the report."""
    record = searches.journals and searches.journals / _DECISION
    if record and record.exists():
        count = int(json.loads(record.read_text(encoding="utf-8"))["candidates"])
        return Paced(searches.run(_with_count(assignments, count), then), count, None)
    _compile()
    *others, last = assignments  # an outer fold, which has every kind of work
    pilot = replace(last, journal=searches.journal(last.name))

    def finish_pilot(_: int, rows: Dataset, evolution: Evolution) -> Found:
        return then(len(others), rows, evolution)

    count, found = _try_out(searches, pilot, finish_pilot, end - _time_to_conclude(last.data, end))
    if record:
        write_json(record, {"candidates": count})
    if count < searches.candidates[pilot.name]:
        found = searches.run(_with_count([pilot], count), finish_pilot)
    rest = searches.run(_with_count(others, count), then, end) if others else []
    return Paced(rest + found, count, end)


def _with_count(assignments: Sequence[Assignment], count: int) -> list[Assignment]:
    return [replace(each, plan=replace(each.plan, n_candidates=count)) for each in assignments]


def _compile() -> None:
    """Keep the first run's compiling out of the pilot's time."""
    table = np.eye(2, dtype=np.float32)
    job = Job(NetSettings(epochs=1), columns=np.zeros(1, np.int64))
    train(TrainingSet(table, table[0], "linear"), job).logits(table)


def _time_to_conclude(data: Dataset, end: float) -> float:
    """Allow for the scores, the evidence across folds, and the report."""
    fixed = _SECONDS_TO_CONCLUDE + _SECONDS_TO_CONCLUDE_A_ROW * len(data)
    left = end - time.monotonic()
    return min(fixed + _SHARE_TO_CONCLUDE * left, 0.6 * left)


def _try_out(
    searches: Searches, pilot: Assignment, then: Then[Found], end: float
) -> tuple[int, list[Found]]:
    """Run the pilot, and return the candidates that every search can afford, and its findings."""
    assert pilot.journal is not None
    fold_scores, started = pilot.journal.fold_scores, time.monotonic()
    replayed, searched, compiling = len(fold_scores), list[float](), list[float]()

    def timed(position: int, rows: Dataset, evolution: Evolution) -> Found:
        searched.append(
            evolution.search.seconds * len(fold_scores) / max(1, len(fold_scores) - replayed)
        )
        return then(position, rows, evolution)

    share = _SHARE_FOR_SEARCHING * (end - started) / searches.expected
    with event.install_timer("numba:compile", compiling.append):
        found = searches.run([pilot], timed, started + share)
    now, reached = time.monotonic(), searches.candidates[pilot.name]
    fixed = max(0.0, now - started - sum(compiling) - searched[0])
    count = affordable(reached, searched[0], fixed, searches.expected - 1, end - now)
    return count, found


def affordable(reached: int, searching: float, fixed: float, to_come: int, left: float) -> int:
    """Return the candidates for each search, given the seconds that the pilot spent on ``reached``.

    With fewer, the pilot's ``fixed`` work has to be done again, so that must save more.
    """
    if to_come * (searching + fixed) <= left:
        return reached
    for_each = (left - (to_come + 1) * fixed) / max(to_come, 1)
    fewer = int(np.clip(reached * for_each / max(searching, 1e-9), 1, reached))
    return fewer if to_come * searching * (1 - fewer / reached) > fixed else reached
