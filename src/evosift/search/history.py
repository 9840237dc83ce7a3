"""A search's evaluations as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evosift.search.contracts import Evaluation


def history_table(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    """Return a row for each candidate. Its scores chose it, so they are not its performance."""
    return pd.DataFrame(
        {
            "generation": evaluation.generation,
            "inputs": evaluation.size,
            "fitness": evaluation.fitness if evaluation.is_complete else np.nan,
            "folds": sum(fold >= 0 for fold in evaluation.fold_scores),
            **evaluation.metrics,
            **evaluation.candidate.settings,
        }
        for evaluation in evaluations
    )


def allele_frequencies(evaluations: Sequence[Evaluation], names: list[str]) -> pd.DataFrame:
    """Return the share of each generation (rows) that carries each input (columns)."""
    generations = pd.Index([evaluation.generation for evaluation in evaluations], name="generation")
    masks = np.array([evaluation.candidate.mask for evaluation in evaluations])
    shares = [masks[generations == each].mean(axis=0) for each in generations.unique()]
    return pd.DataFrame(np.array(shares), generations.unique(), names)
