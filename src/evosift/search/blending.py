"""From a finished search to a model: which candidates are members, and their training."""

from dataclasses import dataclass, replace

import numpy as np

from evosift.errors import EvosiftError
from evosift.nets.model import Model
from evosift.search.contracts import Candidate, Evaluation
from evosift.search.loop import Search
from evosift.search.members import HeldOutLoss, Member, weigh
from evosift.search.net_evaluator import NetEvaluator
from evosift.workers import Workers


@dataclass(frozen=True, eq=False)
class Blend:
    """A model, and the candidates that its networks were trained as, the heaviest first."""

    model: Model
    members: list[Candidate]
    slope: float
    """Its calibration: below 1, the members' logits are drawn towards chance."""
    skill: float
    """The share of chance's loss that it removes on the inner folds."""


def choose(search: Search, loss: HeldOutLoss, by_fitness: bool) -> list[Member]:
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


def with_all_inputs(search: Search) -> list[Evaluation]:
    """Return the evaluations that select nothing, or else one made from the best settings."""
    space = search.space
    full = [e for e in search.evaluations if e.is_complete and e.size == space.n_inputs]
    if not full:
        settings = _best_of_any_size(search).candidate.settings
        full = [search.evaluate(space.decode(space.full_mask, settings))]
    return sorted((each for each in full if each.is_complete), key=lambda each: -each.fitness)


def train_blend(
    members: list[Member], loss: HeldOutLoss, evaluator: NetEvaluator, workers: Workers
) -> Blend:
    """Train each member on all rows, from a random start of its own, and calibrate their mean."""
    logits = np.mean([member.logits for member in members], axis=0)
    slope, candidates = loss.best_slope(logits), [member.candidate for member in members]
    networks = workers.spread(NetEvaluator.train_on_all, evaluator, candidates, range(len(members)))
    if all(network.diverged for network in networks):
        raise EvosiftError("The chosen networks diverged on all rows. Lower the learning rate.")
    return Blend(evaluator.model(networks, slope), candidates, slope, 1 - loss(logits, slope))
