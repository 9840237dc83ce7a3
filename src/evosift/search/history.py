"""What a finished search tried, and what it thereby knows of the inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from evosift.search.contracts import Evaluation
from evosift.search.loop import Search

type Tabulate = Callable[[Sequence[Evaluation]], pd.DataFrame]

LEADERS = 8
"""The best candidates that speak for a search: as many as the default strategy breeds from."""


def history_table(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    """Return a row for each candidate. Its scores chose it, so they are not its performance."""
    return pd.DataFrame(
        {
            "generation": each.generation,
            "inputs": each.size,
            "fitness": each.fitness if each.is_complete else np.nan,
            "folds": sum(fold >= 0 for fold in each.fold_scores),
            **each.metrics,
            **each.candidate.settings,
        }
        for each in evaluations
    )


@dataclass(frozen=True, eq=False)
class History:
    """Plain data that is small beside the search."""

    candidates: pd.DataFrame
    allele_frequencies: pd.DataFrame
    """The share of each generation (rows) that carries each input (columns)."""
    importances: np.ndarray
    """How much the best models relied on each input. They sum to 1."""
    ranking: np.ndarray
    """Ranks from 1: forced inputs, the other selected ones, the rest. Tied inputs stay close."""
    seconds: float

    @classmethod
    def of(
        cls, search: Search, names: list[str], support: np.ndarray, table: Tabulate = history_table
    ) -> Self:
        """Sum up a search whose model uses the inputs of ``support``."""
        evaluations, space = search.evaluations, search.space
        generations = pd.Index([each.generation for each in evaluations], name="generation")
        masks = np.array([each.candidate.mask for each in evaluations])
        shares = [masks[generations == each].mean(axis=0) for each in generations.unique()]
        merit, locus = mean_reliance(evaluations), space.locus_of
        shared = (np.bincount(locus, merit) / np.bincount(locus))[locus]
        forced = np.isin(locus, locus[list(space.always_keep)])
        return cls(
            table(evaluations),
            pd.DataFrame(np.array(shares), generations.unique(), names),
            merit / (merit.sum() or 1),
            np.argsort(np.lexsort((-merit, locus, -shared, ~support, ~forced))) + 1,
            search.seconds,
        )

    @property
    def alleles_by_input(self) -> pd.DataFrame:
        """The allele frequencies as a run's table has them."""
        table = self.allele_frequencies.T.add_prefix("generation_")
        return table.rename_axis(index="input", columns=None).reset_index()


def mean_reliance(evaluations: Sequence[Evaluation]) -> np.ndarray:
    """Return each input's mean reliance in the best models, and the best of those that saw most.

    The widest models are there to tell apart the inputs that the best ones dropped.
    """
    best = sorted((e for e in evaluations if e.is_complete), key=lambda each: -each.fitness)
    widest = sorted(best, key=lambda each: -each.size)
    return np.mean([_reliance(each) for each in best[:LEADERS] + widest[:3]], axis=0)


def _reliance(evaluation: Evaluation) -> np.ndarray:
    known = [s.reliance for s in evaluation.fold_scores.values() if s.reliance is not None]
    reliance = np.array(known or [evaluation.candidate.mask], float)
    largest = reliance.max(axis=1, keepdims=True)
    return (reliance / np.where(largest > 0, largest, 1)).mean(axis=0)
