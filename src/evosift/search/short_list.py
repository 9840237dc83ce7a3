"""The few inputs that predict best: a guided search that goes on under a cap on inputs."""

from dataclasses import dataclass, replace

import numpy as np

from evosift.nets.model import Model
from evosift.search.blending import choose, train_blend
from evosift.search.contracts import Evaluation
from evosift.search.history import mean_reliance
from evosift.search.loop import Budget, Search
from evosift.search.members import HeldOutLoss, weigh
from evosift.search.space import SearchSpace
from evosift.search.strategies.guided import GENERATION, Guided


@dataclass(frozen=True, eq=False)
class ShortList:
    """Models whose schema is still that of every input."""

    model: Model
    cap: int
    order: np.ndarray
    """Its inputs, those that it leans on most first."""
    start: Model | None
    """The model of the cheap methods' lists, before any evolution."""
    shorter: dict[int, Model]
    """For some lengths, the model of at most so many inputs."""
    n_trained: int


def find_short_list(
    first: Search,
    space: SearchSpace,
    length: int,
    loss: HeldOutLoss,
    rng: np.random.Generator,
    by_fitness: bool,
) -> ShortList:
    """Evolve lists of at most ``length`` inputs for two generations more than ``first`` did."""
    space = replace(space, max_features=min(max(length, space.smallest), space.cap))
    strategy = Guided(space, rng)
    search, more = first.continued(space, strategy), min(2 * GENERATION, len(first.evaluations))
    search.evaluations += first.evaluations if isinstance(first.strategy, Guided) else []
    added = search.evaluate_all(strategy.adopt(search.evaluations))
    search.evaluations[:0] = added = [replace(each, generation=0) for each in added]
    strategy.tell(added)
    search.run(Budget(len(search.evaluations) + more))
    members, ranked = choose(search, loss, by_fitness), search.ranked()

    calibrated = {each: loss.member(each) for each in ranked}

    def model_of(some: list[Evaluation], cap: int) -> Model:
        weighed = weigh([calibrated[e] for e in some], loss, cap)[2::4]  # two of eight, for time
        return train_blend(weighed, loss, loss.evaluator, search.workers).model

    model = train_blend(members, loss, loss.evaluator, search.workers).model
    starts = [each for each in ranked if each.generation == 0]
    lengths = sorted({1, *(space.cap // part for part in (5, 3, 2))} - {0, space.cap})
    within = {k: [each for each in ranked if each.size <= k] for k in lengths}
    shorter = {k: model_of(some, k) for k, some in within.items() if some}
    start = model_of(starts, space.cap) if starts else None
    used = np.flatnonzero(model.support)
    order = used[np.argsort(-mean_reliance(ranked or search.evaluations)[used], kind="stable")]
    n_trained = search.n_trained + len(members) + 2 * (len(shorter) + bool(starts))
    return ShortList(model, space.cap, order, start, shorter, n_trained)
