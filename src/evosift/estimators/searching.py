"""What the estimators that run a search share."""

import time
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from evosift.errors import EvosiftError
from evosift.estimators.inputs import input_names
from evosift.estimators.ranking import rank_inputs
from evosift.search.contracts import Evaluation
from evosift.search.history import allele_frequencies, history_table
from evosift.search.loop import Callback, Search
from evosift.search.plan import Plan

_SHARE_FOR_SEARCH = 0.9  # the rest of max_time trains the final model

Tabulate = Callable[[Sequence[Evaluation]], pd.DataFrame]


class Searching(BaseEstimator):
    """Turns the shared parameters into a plan, a deadline and a callback."""

    # With metadata routing on, groups arrive unasked: splits that ignored them would leak.
    __metadata_request__fit: ClassVar = {"groups": True}

    max_time: float | None
    callback: Callable[[pd.DataFrame], bool | None] | None

    def _plan(self, **fixed: Any) -> Plan:
        """Gather the parameters that a ``Plan`` knows."""
        given = self.get_params(deep=False) | fixed
        if isinstance(given.get("feature_groups"), Mapping):
            given["feature_groups"] = list(given["feature_groups"].values())
        if isinstance(given.get("starts"), Mapping):
            given["starts"] = [given["starts"]]
        if not isinstance(given.get("space") or {}, Mapping):
            raise EvosiftError(
                "space must be one dict from settings to their values, not a "
                f"{type(given['space']).__name__}."
            )
        return Plan(**{n: given[n] for n in Plan.__dataclass_fields__ if given.get(n) is not None})

    def _deadline(self) -> float | None:
        if self.max_time is None:
            return None
        if not (isinstance(self.max_time, Real) and 0 < self.max_time < np.inf):
            raise EvosiftError(f"max_time must be some seconds above 0, not {self.max_time!r}.")
        return time.monotonic() + _SHARE_FOR_SEARCH * self.max_time

    def _callback(self, tabulate: Tabulate = history_table) -> Callback | None:
        callback = self.callback
        return None if callback is None else lambda evaluations: callback(tabulate(evaluations))

    def _record_history(self, search: Search, tabulate: Tabulate = history_table) -> None:
        self.history_ = tabulate(search.evaluations)
        self.n_candidates_ = len(search.evaluations)


class Selecting(Searching):
    """A search that chooses inputs."""

    def _record_selection(self, search: Search, support: np.ndarray) -> None:
        names = input_names(self)
        self.support_ = support
        self.selected_features_ = [names[position] for position in np.flatnonzero(support)]
        self.ranking_ = rank_inputs(search.evaluations, search.space, support)
        self.allele_frequencies_ = allele_frequencies(search.evaluations, names)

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
