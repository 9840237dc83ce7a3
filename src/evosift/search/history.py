"""A search's outcomes as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evosift.search.contracts import Outcome


def history_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Return a row for each candidate. Its scores chose it, so they are not its performance."""
    return pd.DataFrame(
        {
            "generation": outcome.generation,
            "inputs": outcome.size,
            "fitness": outcome.fitness if outcome.is_complete else np.nan,
            "folds": sum(fold >= 0 for fold in outcome.trials),
            **outcome.metrics,
            **outcome.candidate.settings,
        }
        for outcome in outcomes
    )


def allele_frequencies(outcomes: Sequence[Outcome], names: list[str]) -> pd.DataFrame:
    """Return the share of each generation (rows) that carries each input (columns)."""
    generations = pd.Index([outcome.generation for outcome in outcomes], name="generation")
    masks = np.array([outcome.candidate.mask for outcome in outcomes])
    shares = [masks[generations == each].mean(axis=0) for each in generations.unique()]
    return pd.DataFrame(np.array(shares), generations.unique(), names)
