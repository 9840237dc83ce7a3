"""Bayesian search, by Optuna's tree-structured Parzen estimator."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from evosift.errors import import_extra
from evosift.search.contracts import Candidate, Evaluation
from evosift.search.genes import levels, position_of
from evosift.search.space import SearchSpace
from evosift.search.strategies import common
from evosift.search.strategies.base import Strategy

_BATCH = 5
"""Enough to fill a few cores. The estimator learns nothing within a batch."""
_LEVELS_OF_A_RANGE = 256
"""Finer than a search of some hundred candidates can resolve."""


class Bayes(Strategy):
    """Optuna suggests each locus, and each setting's place among its gene's values."""

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        super().__init__(space, rng)
        optuna = import_extra("optuna", "bayes", "The strategy 'bayes'")
        kinds = optuna.distributions
        self._values = {name: levels(g, _LEVELS_OF_A_RANGE) for name, g in space.genes.items()}
        self._bits = [f"locus {at}" for at in range(space.n_loci * space.selects)]
        self._distributions = dict.fromkeys(self._bits, kinds.CategoricalDistribution((0, 1)))
        for name, values in self._values.items():
            self._distributions[name] = (
                kinds.IntDistribution(0, len(values) - 1)
                if isinstance(values, range) or all(isinstance(value, Real) for value in values)
                else kinds.CategoricalDistribution(range(len(values)))
            )
        self._study = _quiet_study(optuna, int(rng.integers(2**32)))
        self._asked: list[Any] = []
        for mask, settings in common.proposed(space, rng):
            bits = common.bits_of(space, mask).astype(int).tolist()
            places = {name: position_of(settings[name], v) for name, v in self._values.items()}
            self._study.enqueue_trial(dict(zip(self._bits, bits, strict=False)) | places)

    def ask(self) -> list[Candidate]:
        self._asked = [self._study.ask(self._distributions) for _ in range(_BATCH)]
        return [self._decode(trial.params) for trial in self._asked]

    def tell(self, evaluations: Sequence[Evaluation]) -> None:
        for trial, evaluation in zip(self._asked, evaluations, strict=True):
            self._study.tell(trial, evaluation.fitness)

    def _decode(self, params: dict[str, int]) -> Candidate:
        space = self.space
        bits = np.array([params[name] for name in self._bits], bool)
        mask = space.mask_of(bits, self.rng) if space.selects else space.full_mask
        settings = {name: values[params[name]] for name, values in self._values.items()}
        return common.candidate_at(space, mask, settings)


def _quiet_study(optuna: Any, seed: int) -> Any:
    """Open a study without the line that Optuna logs for each one."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(
            direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed)
        )
    finally:
        optuna.logging.set_verbosity(verbosity)
