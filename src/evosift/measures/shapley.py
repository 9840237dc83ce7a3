"""Interventional Shapley values, by walks that swap one tie at a time into background rows."""

from math import comb

import numpy as np

from evosift.measures import kernels
from evosift.measures.kernels import BATCH
from evosift.measures.merged import MergedNetworks, in_batches
from evosift.measures.request import AnyModel, Explanation, Request, Ties, blocks, flatten
from evosift.nets.model import Model
from evosift.nets.network import as_table
from evosift.workers import checkpoint

type Walks = list[tuple[int, np.ndarray]]
"""Each is a batch of the background, and steps as ``kernels.walk`` takes them."""

_STEPS = 256  # a budget for each background row, unless one walk there and back takes more
_MOST_ENUMERATED = 9  # exact values for 9 ties take 511 steps, or twice that budget
_BACKGROUND_ROWS = 100  # the shap package's default
_BACKGROUND_CELLS = 2**17  # a budget: a walk's work grows with background rows × ties


def shap(
    request: Request, *, n_background: int | None = None, n_permutations: int | None = None
) -> np.ndarray:
    """Return each tie's mean absolute Shapley value."""
    explanation = explain_shap(request, n_background=n_background, n_permutations=n_permutations)
    return request.mean_over_rows(np.abs(explanation.parts))


def explain_shap(
    request: Request, *, n_background: int | None = None, n_permutations: int | None = None
) -> Explanation:
    """Return Shapley values, which sum to each row's prediction less the base value."""
    model, rng = request.model, request.rng()
    # In the model's own order, so that the order of the user's columns changes nothing.
    used = sorted(request.used_ties, key=lambda position: min(request.ties[position]))
    ties = [request.ties[position] for position in used]
    count = len(ties)
    affordable = int(np.clip(_BACKGROUND_CELLS // count, BATCH, _BACKGROUND_ROWS))
    background, shares = _draw_background(request, n_background or affordable, rng)
    kind: type = _NetworkWalker if isinstance(model, Model) else _Walker
    walker = kind(model, background, shares, ties)
    plan: _EverySubset | _Permutations
    if n_permutations is None and count <= _MOST_ENUMERATED:
        plan = _EverySubset(count, walker.n_batches)
    else:
        repeats = n_permutations or max(1, _STEPS // (2 * count))
        plan = _Permutations(count, walker.n_batches, repeats, rng)

    def explain(row: np.ndarray) -> np.ndarray:
        worth = walker.follow(row, plan.walks)
        varies = walker.varies(row)[:, None]  # rounding must not credit a tie that never changes
        return plan.credit(request.outputs(worth)) * varies

    base = shares @ request.outputs(model.predict(background))
    parts = np.zeros((len(request.rows), len(request.ties), len(base)))
    parts[:, used] = request.map(explain, walker.read(request.rows.values))
    return Explanation(parts, np.tile(base, (len(parts), 1)))


def _draw_background(
    request: Request, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return at most ``count`` background rows, and each one's share of the weight."""
    values, weights = request.background.values, request.background.weights
    if len(values) > count:
        chosen = rng.choice(len(request.typical_values), count, replace=False)
        values, weights = request.typical_values[chosen], np.ones(count)
    return values, weights / weights.sum()


class _Permutations:
    """Each walk swaps the ties in, then out in the same order, which is exact for pairwise effects.

    Each batch of the background has orders of its own: less noise, for the same work.
    """

    def __init__(self, count: int, batches: int, repeats: int, rng: np.random.Generator) -> None:
        orders = np.array([rng.permutation(count) for _ in range(batches * repeats)])
        self.walks = [(at % batches, np.append(order, ~order)) for at, order in enumerate(orders)]
        self._places = orders.argsort(axis=1) + count * np.arange(len(orders))[:, None]
        self._repeats = repeats

    def credit(self, worth: np.ndarray) -> np.ndarray:
        """Turn predictions (walks, steps + 1, outputs) into Shapley values (ties, outputs)."""
        entering, leaving = np.split(np.diff(worth, axis=1), 2, axis=1)
        gains = (entering - leaving).reshape(-1, worth.shape[2])
        return gains.take(self._places, axis=0).sum(axis=0) / (2 * self._repeats)


class _EverySubset:
    """One walk in Gray's order passes through every subset, and gives exact values."""

    def __init__(self, count: int, batches: int) -> None:
        numbers = np.arange(2**count)
        present = (numbers ^ numbers >> 1)[:, None] >> np.arange(count) & 1
        moves = np.diff(present, axis=0)
        moved = np.abs(moves).argmax(axis=1)
        steps = np.where(moves.sum(axis=1) > 0, moved, ~moved)
        self.walks = [(batch, steps) for batch in range(batches)]
        by_others = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
        self._weights = ((2 * present - 1) * by_others[present.sum(axis=1)[:, None] - present]).T

    def credit(self, worth: np.ndarray) -> np.ndarray:
        """Turn predictions (walks, steps + 1, outputs) into Shapley values (ties, outputs)."""
        return self._weights @ (worth - worth[:, :1]).sum(axis=0)


class _Walker:
    """Predicts afresh at every step, so it serves any model."""

    def __init__(
        self, model: AnyModel, background: np.ndarray, shares: np.ndarray, ties: Ties
    ) -> None:
        self.n_batches = -(-len(background) // BATCH)
        self._model, self._shares = model, shares
        self._background = self.read(background)
        self._ties = self._locate(ties)
        self._constant = (self._background == self._background[0]).all(axis=0)

    def read(self, values: np.ndarray) -> np.ndarray:
        """Return rows in the form that ``follow`` takes them."""
        return values

    def _locate(self, ties: Ties) -> tuple[np.ndarray, np.ndarray]:
        return flatten(ties)

    def varies(self, row: np.ndarray) -> np.ndarray:
        """Say which ties differ between a row and some row of the background."""
        members, bounds = self._ties
        differs = ~self._constant | (row != self._background[0])
        return np.logical_or.reduceat(differs[members], bounds[:-1])

    def follow(self, row: np.ndarray, walks: Walks) -> np.ndarray:
        """Return each walk's part of the mean prediction, at its start and after each step."""
        return np.array([self._walk(row, batch, steps) for batch, steps in walks])

    def _walk(self, row: np.ndarray, batch: int, steps: np.ndarray) -> np.ndarray:
        rows = slice(batch * BATCH, (batch + 1) * BATCH)
        start, (members, bounds) = self._background[rows], self._ties
        swapped, worth = np.zeros(len(row), bool), []
        for block in blocks(len(steps) + 1, start.size, 2**22):
            checkpoint()
            masks = []
            for done in range(block.start, block.stop):
                if done:
                    tie = max(steps[done - 1], ~steps[done - 1])
                    swapped[members[bounds[tie] : bounds[tie + 1]]] ^= True
                masks.append(swapped.copy())
            mixed = np.where(np.array(masks)[:, None], row, start)
            predicted = self._model.predict(mixed.reshape(-1, len(row)))
            predicted = predicted.reshape(*mixed.shape[:2], *predicted.shape[1:])
            worth.append(np.einsum("sr...,r->s...", predicted, self._shares[rows]))
        return np.concatenate(worth)


class _NetworkWalker(_Walker):
    """Keeps the background's hidden sums, and corrects them at each step."""

    _model: Model

    def __init__(
        self, model: Model, background: np.ndarray, shares: np.ndarray, ties: Ties
    ) -> None:
        self._merged = MergedNetworks(model)
        super().__init__(model, background, shares, ties)
        tables = as_table(in_batches(self._background.T).transpose(1, 0, 2))
        sums = self._merged.sums(self._background)
        self._batches = list(zip(sums, tables, in_batches(shares), strict=True))

    def read(self, values: np.ndarray) -> np.ndarray:
        return self._model.encoding.transform(values)

    def _locate(self, ties: Ties) -> tuple[np.ndarray, np.ndarray]:
        return self._merged.columns_of(ties)

    def follow(self, row: np.ndarray, walks: Walks) -> np.ndarray:
        merged, scratch = self._merged, self._merged.scratch()
        worth = np.zeros((len(walks), len(walks[0][1]) + 1, max(1, merged.n_classes)))
        for (batch, steps), out in zip(walks, worth, strict=True):
            checkpoint()
            kernels.walk(merged.layout, scratch, self._batches[batch], self._ties, row, steps, out)
        return worth if merged.n_classes else worth[..., 0]
