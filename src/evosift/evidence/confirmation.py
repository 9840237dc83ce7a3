"""Which clusters of inputs are shown to help on held-out groups, at a family-wise 5%.

Large clusters are tested first, and the halves of each that passes. A cluster's share of the 5% is
its share of the inputs (Meinshausen 2008), in which near-duplicates count as one. It must pass
twice: with its values swapped between groups, and with only its residual given other inputs
swapped. ``benchmarks/confirmation.py`` checks the error rate and the power.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from evosift.evidence.clusters import cluster_inputs, halves, profiles, recodings, rows_to_compare
from evosift.evidence.held_out import HeldOut
from evosift.evidence.knockouts import Conditioning, Knockouts
from evosift.evidence.nested import FoldResult
from evosift.evidence.records import LEVEL
from evosift.measures.request import Ties, blocks
from evosift.tables.dataset import Dataset
from evosift.workers import Workers

SHARED_ROWS = 1.1
"""Statistics are divided by this where folds share training rows, which ties them together."""
_FEW = 10
"""A set of so few near-duplicates is a finding, even if it holds over a tenth of the inputs."""


class _Node(NamedTuple):
    leaves: np.ndarray
    loss_rise: float
    p_adjusted: float


def confirm(
    data: Dataset,
    results: Sequence[FoldResult],
    consensus: np.ndarray,
    ties: Ties,
    has_skill: bool,
    workers: Workers,
    seed: int,
    effort: float,
) -> pd.DataFrame:
    """Cluster the inputs and test each cluster. Clusters and their ``members`` come best first."""
    rank, rows = np.argsort(consensus), rows_to_compare(data, np.random.default_rng(seed))
    vectors = profiles(data, rows)
    ties = [*ties, *recodings(data, rows, vectors)]
    leaves = cluster_inputs(vectors, ties)
    test = _Test(data, results, leaves, vectors, workers, seed, effort)
    passed, p_of_leaf = _descend(test, np.array([vectors[leaf[0]] for leaf in leaves]), workers)
    found = [
        node
        for node in passed
        if len(test.members(node.leaves)) <= max(len(rank) / 10, _FEW * (len(node.leaves) == 1))
    ]
    rest = np.setdiff1d(np.arange(len(leaves)), [at for node in found for at in node.leaves])
    nodes = found + [_Node(np.array([at]), test.leaf_rises[at], p_of_leaf[at]) for at in rest]
    clusters = [sorted(test.members(node.leaves), key=rank.__getitem__) for node in nodes]
    loss_rise = np.array([node.loss_rise for node in nodes])
    table = pd.DataFrame(
        {
            "size": [len(cluster) for cluster in clusters],
            "inputs": [", ".join(data.schema.names[at] for at in each) for each in clusters],
            "loss_rise": loss_rise,
            "p_adjusted": [node.p_adjusted for node in nodes],
            "confirmed": (np.arange(len(nodes)) < len(found)) & has_skill,
            "members": clusters,
        }
    )
    leaders = rank[[cluster[0] for cluster in clusters]]
    table = table.iloc[np.lexsort((leaders, -loss_rise, ~table["confirmed"]))]
    table.insert(0, "cluster", np.arange(1, len(table) + 1))
    return table


def _descend(test: _Test, vectors: np.ndarray, workers: Workers) -> tuple[list[_Node], np.ndarray]:
    """Return the smallest clusters that pass, and how low each leaf's adjusted p could be."""
    count = len(vectors)
    p_of_leaf, smallest = np.minimum(1, test.leaf_p * count), list[_Node]()
    parents = [_Node(np.arange(count), 0.0, 0.0)]
    while parents:
        parts = [(parent, half) for parent in parents for half in halves(vectors, parent.leaves)]
        results = workers.map(lambda part: test(part[1], LEVEL * len(part[1]) / count), parts)
        passed = []
        for (parent, leaves), (rise, p) in zip(parts, results, strict=True):
            node = _Node(leaves, rise, min(1.0, max(parent.p_adjusted, p * count / len(leaves))))
            p_of_leaf[leaves] = np.maximum(p_of_leaf[leaves], node.p_adjusted)
            passed += [node] * bool(node.p_adjusted <= LEVEL)
        covered = {at for node in passed for at in node.leaves}
        smallest += [n for n in parents if len(n.leaves) < count and covered.isdisjoint(n.leaves)]
        smallest += [node for node in passed if len(node.leaves) == 1]
        parents = [node for node in passed if len(node.leaves) > 1]
    return smallest, p_of_leaf


class _Test:
    """Tests clusters with the outer folds' models."""

    def __init__(
        self,
        data: Dataset,
        results: Sequence[FoldResult],
        leaves: list[list[int]],
        profiles: np.ndarray,
        workers: Workers,
        seed: int,
        effort: float,
    ) -> None:
        held_out = HeldOut.of(data, [r.fold for r in results], [r.predicted for r in results])
        self._data, self._labels = data, np.unique(held_out.groups)
        self._rng, *rngs = np.random.default_rng(seed).spawn(1 + len(results))
        swaps = effort * 1.5e7 / len(results)  # predictions, which take about a second in all
        self._folds = [
            Knockouts(
                each.fit.model,
                data,
                each.fold,
                held_out.groups[held_out.folds == at],
                swaps,
                rngs[at],
            )
            for at, each in enumerate(results)
        ]
        self._sample = self._rng.permutation(len(data))[:2000]
        self._n_bundles = min(len(self._labels), 256)
        self._divisor = SHARED_ROWS if len(results) > 1 else 1.0
        self._leaves, self._profiles = leaves, profiles
        self._total = sum(fold.weights.sum() for fold in self._folds)
        losses, roots = self._permuted(leaves, workers)
        self.leaf_rises, self.leaf_p = losses.sum(axis=1, dtype=float) / self._total, self._p(roots)
        self._helpful = np.argsort(-self.leaf_rises, kind="stable")[: roots.any(axis=1).sum()]

    def members(self, leaves: np.ndarray) -> list[int]:
        """Return the inputs of some leaves."""
        return [member for at in leaves for member in self._leaves[at]]

    def __call__(self, leaves: np.ndarray, level: float) -> tuple[float, float]:
        """Return a cluster's mean rise in loss, and its p. Above ``level``, one test settles it."""
        cluster = self.members(leaves)
        if not (folds := [fold for fold in self._folds if fold.uses(cluster)]):
            return 0.0, 1.0
        losses, roots = np.sum([self._by_bundle(f, f.permuted([cluster])) for f in folds], axis=0)
        p = self._p(roots)[0]
        rivals = self._helpful[~np.isin(self._helpful, leaves)][:60]
        if p <= level and len(given := self._given(cluster, [self._leaves[at] for at in rivals])):
            others = Conditioning(self._data, self._sample, given)
            rises = (self._by_bundle(f, f.residual_permuted(cluster, others)) for f in folds)
            p = max(p, self._p(np.sum([*rises], axis=0)[1])[0])
        return float(losses.sum() / self._total), float(p)

    def _p(self, rises: np.ndarray) -> np.ndarray:
        """Test rises (clusters, groups). Under flips of sign their statistic is near normal."""
        norms = np.linalg.norm(rises, axis=1).astype(float)
        statistics = rises.sum(axis=1) / np.where(norms > 0, norms, 1) / self._divisor
        return np.where(norms > 0, special.ndtr(-statistics), 1.0)

    def _permuted(self, clusters: list[list[int]], workers: Workers) -> np.ndarray:
        def knock_out(fold: Knockouts) -> tuple[list[int], np.ndarray]:
            used = [at for at, cluster in enumerate(clusters) if fold.uses(cluster)]
            return used, fold.permuted([clusters[at] for at in used])

        totals = np.zeros((2, len(clusters), self._n_bundles), np.float32)
        done = workers.stream(knock_out, self._folds)
        for fold, (used, rises) in zip(self._folds, done, strict=True):
            for block in blocks(len(used), self._n_bundles):
                totals[:, used[block]] += self._by_bundle(fold, rises[:, block])
        return totals

    def _by_bundle(self, fold: Knockouts, rises: np.ndarray) -> np.ndarray:
        """Sum rows' rises by group. Very many groups are bundled, which keeps them independent."""
        bundle = np.searchsorted(self._labels, fold.groups) % self._n_bundles
        return rises @ (bundle[:, None] == np.arange(self._n_bundles))

    def _given(self, cluster: list[int], rivals: list[list[int]]) -> np.ndarray:
        """Choose the inputs that a cluster might only be standing in for.

        A regression on all the others would leave no residual where they outnumber the groups.
        So it takes those of the clusters that help most, and those most like this one: one for
        each six groups, up to 60.
        """
        count = int(np.clip(self._data.n_groups // 6, 2, 60))
        sample = cluster[:: 1 + len(cluster) // 60]
        likeness = np.abs(self._profiles @ self._profiles[sample].T).max(axis=1)
        nearest = np.argsort(-likeness, kind="stable")
        nearest = nearest[~np.isin(nearest, cluster)]
        # One input from each helpful cluster in turn, so that a large one cannot take every place.
        turns = [
            (place + turn, at)
            for place, rival in enumerate(rivals[:count])
            for turn, at in enumerate(sorted(rival, key=lambda at: -likeness[at])[:count])
        ]
        helpful = [at for _, at in sorted(turns)[: count - count // 2]]
        return np.array([*dict.fromkeys([*helpful, *nearest[:count]])][:count], int)
