"""``fit``: from a configuration and training rows to a model. Studies and estimators share it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from evosift.config import SHORT_LIST, SearchConfig
from evosift.errors import check_choice
from evosift.nets.model import Model
from evosift.nets.settings import NetSettings
from evosift.search.blending import Blend, choose, train_blend, with_all_inputs
from evosift.search.effort import Effort
from evosift.search.fitness import net_fitness
from evosift.search.genes import as_genes
from evosift.search.history import History
from evosift.search.journal import Journal
from evosift.search.loop import Budget, Callback, Search
from evosift.search.members import HeldOutLoss, weigh
from evosift.search.net_evaluator import EXTRA_SETTINGS, NetEvaluator
from evosift.search.short_list import ShortList, find_short_list
from evosift.search.space import SearchSpace, Settings, space_for
from evosift.search.starting_lists import starting_rankings
from evosift.search.strategies import Guided, strategy_named
from evosift.tables.dataset import Dataset
from evosift.tables.encoding import Encoding
from evosift.tables.splits import Fold, inner_folds
from evosift.workers import Workers

_SETTINGS = [*(field.name for field in fields(NetSettings)), *EXTRA_SETTINGS]


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learnt from some training rows, as plain data."""

    chosen: Blend
    all_inputs: Blend | None
    """The best model that selects nothing. It and the short list are made for a study alone."""
    short_list: ShortList | None
    history: History
    best_params: Settings
    """Those of the best network that was trained by gradient steps."""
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
    short_list: int | None = None,
) -> Fit:
    """Learn the encoding, the inputs, the settings and the weights from ``data`` alone.

    Given a ``deadline`` and no number of candidates, the search uses all the time up to it.
    Given the length of a ``short_list``, it also makes that, and a model of all inputs.
    """
    split_rng, strategy_rng, list_rng = np.random.default_rng(seed).spawn(3)
    encoding = Encoding.fit(data.values, data.schema.is_category)
    effort = Effort.of(data, encoding)
    folds, kind = folds or inner_folds(data, split_rng), strategy_named(config.strategy)

    def space_of(config: SearchConfig) -> SearchSpace:
        space = replace(net_space(config, data, effort), short_list=short_list or SHORT_LIST)
        if config.strategy != "guided":
            return space
        rankings = starting_rankings(data, encoding, folds, space.list_size, seed, workers)
        return replace(space, rankings=rankings)

    space = space_of(config)
    strategy = kind(space, strategy_rng)
    fitness, scorers = net_fitness(
        config.fitness or strategy.fitness.get(data.task.kind), data.task
    )
    rotates = effort.is_wide and kind.net_genes is None
    evaluator = NetEvaluator(data, encoding, folds, seed, scorers=scorers, in_row_space=rotates)
    search = Search(space, strategy, evaluator, fitness, workers, journal)
    quick = len(space.quick_starts) * (1 + len(space.families))
    usual = effort.candidates + quick + len(space.list_starts) * len(space.rankings)
    search.run(Budget.of(config, strategy.default_candidates or usual, deadline), callback)

    loss = HeldOutLoss(evaluator)
    members = choose(search, loss, by_fitness=bool(config.fitness))
    chosen = train_blend(members, loss, evaluator, workers)
    all_inputs, short, n_trained = None, None, len(members)
    if short_list:
        full, all_inputs = with_all_inputs(search), chosen
        if full and not all(member.candidate.mask.all() for member in members):
            weighed = weigh([*map(loss.member, full)], loss)
            all_inputs = train_blend(weighed, loss, evaluator, workers)
            n_trained += len(weighed)
        guided = (
            space if kind is Guided else space_of(replace(config, strategy="guided", starts=[]))
        )
        short = find_short_list(search, guided, short_list, loss, list_rng, bool(config.fitness))
        n_trained += short.n_trained
    history = History.of(search, data.schema.names, chosen.model.support)
    leading = [*chosen.members, *(each.candidate for each in search.ranked())]
    best = min(leading, key=lambda each: "method" in each.settings).settings
    return Fit(chosen, all_inputs, short, history, best, search.n_trained + n_trained)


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
    space = space_for(
        config, data.schema.names, genes={**genes, **asked}, starts=starts, limit=limit
    )
    if strategy is not Guided or asked:  # settings that the user asks for hold for every member
        return space
    # The lasso chooses its own columns, and knows nothing of the rules for masks.
    has_rules = bool(space.always_keep or space.ties)
    quick = [s for s in effort.closed_forms() if not (has_rules and s["method"] == "lasso")]
    return replace(space, quick_starts=quick, list_starts=effort.closed_forms_for_lists())
