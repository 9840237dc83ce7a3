"""Ranks from scores, their consensus and their agreement, and the stability of a selection."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy.stats import rankdata, trim_mean

from evosift.measures import rank_key
from evosift.measures.angles import directions

Scores = dict[str, np.ndarray]
"""For each measure, a score for each input."""

CONSENSUS = "consensus"
_BLIND_TO_THE_OUTCOME = "input_angle"
_TRIMMED, _TOP = 0.2, 10


def ranks_of(scores: Scores) -> Scores:
    """Rank the inputs from 1, the best, by each measure. Equal scores share their mean rank."""
    return {name: rankdata(-rank_key(name, values)) for name, values in scores.items()}


def orders_of(scores: Scores, tie_break: np.ndarray | None = None) -> Scores:
    """Return the inputs best first, by the consensus and by each measure.

    The consensus is a trimmed geometric mean of ranks. It breaks ties, unless ``tie_break`` does.
    """
    ranks = ranks_of(scores)
    logs = np.log([rank for name, rank in ranks.items() if name != _BLIND_TO_THE_OUTCOME])
    ranks = {CONSENSUS: trim_mean(logs, _TRIMMED), **ranks}
    keys = (logs.mean(axis=0), ranks[CONSENSUS]) if tie_break is None else (tie_break,)
    return {name: np.lexsort((*keys, rank)) for name, rank in ranks.items()}


def agreement(scores: Scores) -> pd.DataFrame:
    """Compare each ordered pair of measures: over all inputs, and by their leading few."""
    ranks = ranks_of(scores)
    table = np.array(list(ranks.values()))
    centred = dict(zip(ranks, directions(table - table.mean(axis=1)[:, None]), strict=True))
    count = int(np.clip(table.shape[1] // 4, 1, _TOP))
    places = {name: _places_among_the_top(rank, count) for name, rank in ranks.items()}
    rows = [
        (
            one,
            other,
            centred[one] @ centred[other]
            if centred[one].any() and centred[other].any()
            else np.nan,
            places[one] @ places[other] / count,
        )
        for one, other in permutations(ranks, 2)
    ]
    return pd.DataFrame(rows, columns=["measure", "other", "spearman", "top_overlap"])


def _places_among_the_top(ranks: np.ndarray, count: int) -> np.ndarray:
    """Give ``count`` places to the best inputs. Those that tie for the last share what is left."""
    last = np.sort(ranks)[count - 1]
    sure, tied = ranks < last, ranks == last
    return sure + tied * (count - sure.sum()) / tied.sum()


def stability(masks: np.ndarray) -> float | None:
    """Return the index of Nogueira et al. (2018) for masks (searches, inputs), if it is defined."""
    share = masks.mean()
    if len(masks) < 2 or share == 1:
        return None
    return float(1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share)))
