"""``fit``: from a configuration and training rows to a model. Studies and estimators share it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from evosift.config import SearchConfig
from evosift.errors import EvosiftError, check_choice
from evosift.nets.model import Model
from evosift.nets.settings import NetSettings
from evosift.search.contracts import Candidate, Evaluation
from evosift.search.effort import Effort
from evosift.search.fitness import net_fitness
from evosift.search.genes import as_genes
from evosift.search.history import History
from evosift.search.journal import Journal
from evosift.search.loop import Budget, Callback, Search
from evosift.search.members import HeldOutLoss, Member, weigh
from evosift.search.net_evaluator import EXTRA_SETTINGS, NetEvaluator
from evosift.search.space import SearchSpace, space_for
from evosift.search.strategies import strategy_named
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.splits import Fold, inner_folds
from evosift.workers import Workers

_SETTINGS = [*(field.name for field in fields(NetSettings)), *EXTRA_SETTINGS]


@dataclass(frozen=True, eq=False)
class Blend:
    """A model, and the candidates that its networks were trained as, the heaviest first."""

    model: Model
    members: list[Candidate]
    slope: float
    """Its calibration: below 1, the members' logits are drawn towards chance."""
    skill: float
    """The share of chance's loss that it removes on the inner folds."""


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learnt from some training rows, as plain data."""

    chosen: Blend
    all_inputs: Blend | None
    """The best model that selects nothing, if it was asked for."""
    history: History
    n_trained: int

    @property
    def model(self) -> Model:
        """The model to predict with."""
        return self.chosen.model


def fit(
    config: SearchConfig,
    data: Dataset,
    seed: int,
    workers: Workers,
    *,
    folds: Sequence[Fold] | None = None,
    journal: Journal | None = None,
    deadline: float | None = None,
    callback: Callback | None = None,
    with_all_inputs: bool = False,
) -> Fit:
    """Learn the encoding, the inputs, the settings and the weights from ``data`` alone.

    Given a ``deadline`` and no number of candidates, the search uses all the time up to it.
    """
    split_rng, strategy_rng = np.random.default_rng(seed).spawn(2)
    encoding = Encoding.fit(data.values, data.schema.is_category)
    effort = Effort.of(data, encoding)
    space = net_space(config, data, effort)
    strategy = strategy_named(config.strategy)(space, strategy_rng)
    fitness, scorers = net_fitness(
        config.fitness or strategy.fitness.get(data.task.kind), data.task
    )
    folds = folds or inner_folds(data, split_rng)
    evaluator = NetEvaluator(data, encoding, folds, seed, scorers=scorers)
    search = Search(space, strategy, evaluator, fitness, workers, journal)
    search.run(
        Budget.of(config, strategy.default_candidates or effort.candidates, deadline), callback
    )

    loss = HeldOutLoss(evaluator)
    members = _choose(search, loss, by_fitness=bool(config.fitness))
    chosen = _train(members, loss, evaluator, workers)
    all_inputs, n_trained = None, len(members)
    if with_all_inputs:
        full = _with_all_inputs(search)
        if not full or all(member.candidate.mask.all() for member in members):
            all_inputs = chosen
        else:
            all_inputs = _train(weigh([*map(loss.member, full)], loss), loss, evaluator, workers)
            n_trained += len(all_inputs.members)
    history = History.of(search, data.schema.names, chosen.model.support)
    return Fit(chosen, all_inputs, history, search.n_trained + n_trained)


def net_space(config: SearchConfig, data: Dataset, effort: Effort) -> SearchSpace:
    """Return the masks and the networks' settings that a search of these rows may choose."""
    asked, strategy = as_genes(config.space), strategy_named(config.strategy)
    for name in asked:
        check_choice("setting", name, _SETTINGS)
    limit: Any = None
    if strategy.net_genes is not None:
        genes, starts = strategy.net_genes, [strategy.net_start]
    else:  # a width or length that the user asks for is never cut down
        genes, starts = effort.genes(), [*effort.starts()]
        limit = replace(effort, fixed=frozenset(asked)).limit
    starts = [{name: v for name, v in start.items() if name not in asked} for start in starts]
    return space_for(
        config, data.schema.names, genes={**genes, **asked}, starts=starts, limit=limit
    )


def _choose(search: Search, loss: HeldOutLoss, by_fitness: bool) -> list[Member]:
    """Return the model's members. The weights know only loss, so another fitness has one winner."""
    ranked = search.ranked() or [_cut_to_cap(search)]
    winner = search.strategy.choose(ranked)
    if winner is not None or by_fitness:
        scored = search.evaluate(winner or ranked[0].candidate)
        return [loss.member(scored if scored.is_complete else ranked[0])]
    members = {each.candidate: loss.member(each) for each in ranked}
    checked: set[Candidate] = set()
    # A final mask has seen every row, so it should do at least as well as the folds' own masks.
    # Where it does worse it has lost an input that they kept, and its own predictions count.
    while True:
        chosen = weigh(list(members.values()), loss, search.space.cap)
        new = [m.candidate for m in chosen if m.candidate.fold_masks is not None]
        if not (new := [each for each in dict.fromkeys(new) if each not in checked]):
            return chosen
        checked.update(new)
        for candidate, final in zip(
            new, search.evaluate_all([replace(c, fold_masks=None) for c in new]), strict=True
        ):
            if final.is_complete:
                own = replace(loss.member(final), candidate=candidate)
                members[candidate] = max(members[candidate], own, key=lambda m: loss(m.logits))


def _best_of_any_size(search: Search) -> Evaluation:
    best = max(search.evaluations, key=lambda each: each.fitness)
    if not best.is_complete:
        raise EvosiftError(
            f"None of the {len(search.evaluations):,} candidates could be scored: their networks "
            "diverged, or a fold lacks a class that the fitness needs. Try lower learning rates, "
            "or the default fitness."
        )
    return best


def _cut_to_cap(search: Search) -> Evaluation:
    """A tiny budget met no candidate under the cap on inputs, so cut the best one down to it."""
    best, space = _best_of_any_size(search), search.space
    masks = np.array(
        [space.best_mask(np.asarray(s.reliance), space.cap) for s in best.fold_scores.values()]
    )
    folds = masks[: search.evaluator.n_folds]
    return search.evaluate(replace(best.candidate, mask=masks[-1], fold_masks=folds))


def _with_all_inputs(search: Search) -> list[Evaluation]:
    """Return the evaluations that select nothing, or else one made from the best settings."""
    space = search.space
    full = [e for e in search.evaluations if e.is_complete and e.size == space.n_inputs]
    if not full:
        settings = _best_of_any_size(search).candidate.settings
        full = [search.evaluate(space.decode(space.full_mask, settings))]
    return sorted((each for each in full if each.is_complete), key=lambda each: -each.fitness)


def _train(
    members: list[Member], loss: HeldOutLoss, evaluator: NetEvaluator, workers: Workers
) -> Blend:
    """Train each member on all rows, from a random start of its own, and calibrate their mean."""
    logits = np.mean([member.logits for member in members], axis=0)
    slope, candidates = loss.best_slope(logits), [member.candidate for member in members]
    networks = workers.spread(NetEvaluator.train_on_all, evaluator, candidates, range(len(members)))
    if all(network.diverged for network in networks):
        raise EvosiftError("The chosen networks diverged on all rows. Lower the learning rate.")
    return Blend(evaluator.model(networks, slope), candidates, slope, 1 - loss(logits, slope))
