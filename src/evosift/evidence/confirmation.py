"""Which clusters of inputs are shown to help on held-out groups, at a family-wise 5%.

A cluster must pass twice: with its values swapped between groups, and with only its residual
given other inputs swapped. ``benchmarks/confirmation.py`` checks the error rate and the power.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from evosift.evidence.clusters import cluster_inputs, profiles, recodings, rows_to_compare
from evosift.evidence.held_out import HeldOut
from evosift.evidence.knockouts import Conditioning, Knockouts
from evosift.evidence.nested import FoldResult
from evosift.evidence.prediction import LEVEL
from evosift.measures.request import Ties, blocks
from evosift.tables.dataset import Dataset
from evosift.workers import Workers

SHARED_ROWS = 1.2
"""Statistics are divided by this where folds share training rows, which ties them together."""
_FLIPS = 1999
"""They give a p-value near 0.05 to within 0.005."""


def confirm(
    data: Dataset,
    results: Sequence[FoldResult],
    consensus: np.ndarray,
    ties: Ties,
    beats_chance: bool,
    workers: Workers,
    seed: int,
    effort: float,
) -> pd.DataFrame:
    """Cluster the inputs and test each cluster. Clusters and their ``members`` come best first."""
    rank, rows = np.argsort(consensus), rows_to_compare(data, np.random.default_rng(seed))
    vectors = profiles(data, rows)
    ties = [*ties, *recodings(data, rows, vectors)]
    clusters = [sorted(each, key=rank.__getitem__) for each in cluster_inputs(vectors, ties)]
    loss_rise, p_adjusted = _Test(data, results, seed, effort).test(clusters, vectors, workers)
    table = pd.DataFrame(
        {
            "size": [len(cluster) for cluster in clusters],
            "inputs": [", ".join(data.schema.names[at] for at in each) for each in clusters],
            "loss_rise": loss_rise,
            "p_adjusted": p_adjusted,
            "confirmed": (p_adjusted <= LEVEL) & beats_chance,
            "members": clusters,
        }
    )
    leaders = rank[[cluster[0] for cluster in clusters]]
    table = table.iloc[np.lexsort((leaders, -loss_rise, ~table["confirmed"]))]
    table.insert(0, "cluster", np.arange(1, len(table) + 1))
    return table


def max_t_p_values(
    rises: np.ndarray, n_clusters: int, divisor: float, rng: np.random.Generator
) -> np.ndarray:
    """Test rises (tested clusters, groups) against the largest statistic under flips of sign.

    Clusters that no model used were still candidates for selection, so each of the rest of
    ``n_clusters`` counts as one more independent test.
    """
    norms = np.linalg.norm(rises, axis=1, keepdims=True)
    scaled = np.divide(rises, np.where(norms > 0, norms, 1), dtype=np.float32)
    signs = rng.choice(np.array([-1, 1], np.float32), (rises.shape[1], _FLIPS))
    parts = [(scaled[block] @ signs).max(axis=0) for block in blocks(len(rises), _FLIPS, 2**20)]
    largest, statistics = np.sort(np.max(parts, axis=0)), scaled.sum(axis=1) / divisor
    below = np.searchsorted(largest, statistics - 1e-5) / (_FLIPS + 1)
    return 1 - below * special.ndtr(statistics.astype(float)) ** (n_clusters - len(rises))


class _Test:
    """Tests clusters with the outer folds' models."""

    def __init__(
        self, data: Dataset, results: Sequence[FoldResult], seed: int, effort: float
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

    def test(
        self, clusters: list[list[int]], profiles: np.ndarray, workers: Workers
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each cluster's mean rise in loss, and the larger of its two adjusted p-values."""
        losses, roots = self._permuted(clusters, workers)
        loss_rise = losses.sum(axis=1, dtype=float) / sum(
            fold.weights.sum() for fold in self._folds
        )
        p_adjusted = np.ones(len(clusters))
        if not len(used := np.flatnonzero(roots.any(axis=1))):
            return loss_rise, p_adjusted
        first = max_t_p_values(roots[used], len(clusters), self._divisor, self._rng)
        leading = np.lexsort((-loss_rise[used], first))[: (first <= LEVEL).sum() + 5]
        rivals = [clusters[at] for at in used[np.argsort(-loss_rise[used], kind="stable")]]

        def retest(cluster: list[int]) -> np.ndarray:
            return self._residual_permuted(cluster, self._given(cluster, rivals, profiles))

        # The first test's rises stand in for the others', so that both face the same threshold.
        again = roots[used]
        again[leading] = workers.map(retest, [clusters[at] for at in used[leading]])
        second = max_t_p_values(again, len(clusters), self._divisor, self._rng)
        p_adjusted[used[leading]] = np.maximum(first, second)[leading].round(6)
        return loss_rise, p_adjusted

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

    def _residual_permuted(self, cluster: list[int], given: np.ndarray) -> np.ndarray:
        folds = [fold for fold in self._folds if fold.uses(cluster)]
        if len(given):
            others = Conditioning(self._data, self._sample, given)
            rises = [fold.residual_permuted(cluster, others) for fold in folds]
        else:
            rises = [fold.permuted([cluster]) for fold in folds]
        return np.sum([*map(self._by_bundle, folds, rises, strict=True)], axis=0)[1, 0]

    def _by_bundle(self, fold: Knockouts, rises: np.ndarray) -> np.ndarray:
        """Sum rows' rises by group. Very many groups are bundled, which keeps them independent."""
        bundle = np.searchsorted(self._labels, fold.groups) % self._n_bundles
        return rises @ (bundle[:, None] == np.arange(self._n_bundles))

    def _given(
        self, cluster: list[int], rivals: list[list[int]], profiles: np.ndarray
    ) -> np.ndarray:
        """Choose the inputs that a cluster might only be standing in for.

        A regression on all the others would leave no residual where they outnumber the groups.
        So it takes those of the clusters that help most, and those most like this one: one for
        each six groups, up to 60.
        """
        count = int(np.clip(self._data.n_groups // 6, 2, 60))
        likeness = np.abs(profiles @ profiles[cluster[:60]].T).max(axis=1)
        nearest = np.argsort(-likeness, kind="stable")
        nearest = nearest[~np.isin(nearest, cluster)]
        # One input from each helpful cluster in turn, so that a large one cannot take every place.
        turns = [
            (place + turn, at)
            for place, rival in enumerate(rivals[: count + 1])
            if rival is not cluster
            for turn, at in enumerate(sorted(rival, key=lambda at: -likeness[at])[:count])
        ]
        helpful = [at for _, at in sorted(turns)[: count - count // 2]]
        return np.array([*dict.fromkeys([*helpful, *nearest[:count]])][:count], int)
