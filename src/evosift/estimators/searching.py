"""What the estimators that run a search share."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from evosift.config import SearchConfig, TuningConfig
from evosift.errors import EvosiftError
from evosift.estimators.inputs import input_names
from evosift.search.history import History, Tabulate, history_table
from evosift.search.loop import Callback

_SHARE_FOR_SEARCH = 0.9
"""The rest of ``max_time`` trains the final model, which costs as much as a few candidates."""

SHARED_PARAMETERS = """\
cv : The search's folds: a number, a splitter, or a list of (train, test).
callback : Called after each generation with the history so far. Return True to stop.
random_state : The same seed gives the same result, for any ``n_jobs``.
n_jobs : Workers. None is one unless joblib's ``parallel_config`` says otherwise, and -1 is all."""


@dataclass(kw_only=True, eq=False, repr=False)
class Searching(TuningConfig, BaseEstimator):
    """Its parameters are a configuration's fields, and these."""

    cv: Any = None
    callback: Callable[[pd.DataFrame], bool | None] | None = None
    random_state: Any = None
    n_jobs: int | None = None

    # With metadata routing on, groups arrive unasked: splits that ignored them would leak.
    __metadata_request__fit: ClassVar = {"groups": True}

    def _start(self) -> tuple[SearchConfig, float | None]:
        """Return the checked configuration, and the deadline of its search."""
        config = SearchConfig.of(self)
        seconds = config.max_time
        return config, None if seconds is None else time.monotonic() + _SHARE_FOR_SEARCH * seconds

    def _callback(self, tabulate: Tabulate = history_table) -> Callback | None:
        callback = self.callback
        return None if callback is None else lambda evaluations: callback(tabulate(evaluations))


@dataclass(kw_only=True, eq=False, repr=False)
class Selecting(Searching, SearchConfig):
    """A search that chooses inputs."""

    def _record(self, history: History, support: np.ndarray) -> None:
        names = input_names(self)
        self.support_, self.ranking_ = support, history.ranking
        self.selected_features_ = [names[position] for position in np.flatnonzero(support)]
        self.history_, self.n_candidates_ = history.candidates, len(history.candidates)
        self.allele_frequencies_ = history.allele_frequencies
        used = history.importances * support
        self.feature_importances_ = used / used.sum() if used.any() else support / support.sum()

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Return a mask of the selected inputs, or their positions."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def top_features(self, k: int | None = None) -> list[str]:
        """Return the names of the best ``k`` inputs, or of all, best first. Nothing is trained."""
        check_is_fitted(self)
        names = input_names(self)
        if k is not None and not (isinstance(k, Integral) and 1 <= k <= len(names)):
            raise EvosiftError(f"k must be a whole number from 1 to {len(names):,}, not {k!r}.")
        return [names[position] for position in np.argsort(self.ranking_)[:k]]
