"""Clusters of near-duplicate inputs, which hide each other when they are tested one by one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from evosift.measures.angles import directions
from evosift.measures.request import Ties, blocks
from evosift.search.space import SearchSpace
from evosift.tables.dataset import Dataset
from evosift.tables.splits import members_of, sample_of
from evosift.workers import checkpoint

ALIKE = 0.7
"""Inputs that correlate so much share half their variance."""
_MOST_LINKED_AT_ONCE = 3000
"""A table of their distances takes 36 MB."""


def rows_to_compare(data: Dataset, rng: np.random.Generator) -> np.ndarray:
    """Return as many rows as it is affordable to compare every pair of inputs on."""
    count = int(np.clip(2e11 / data.values.shape[1] ** 2, 500, 5000))
    return sample_of(len(data), count, rng)


def profiles(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return a vector for each input, such that their dot products are rank correlations.

    A category stands for its commonest level, and a missing value for the middle rank.
    """
    n_inputs = data.values.shape[1]
    vectors = np.empty((n_inputs, len(rows)), np.float32)
    for block in blocks(n_inputs, len(rows), 2**20):
        values = data.values[rows, block]
        for at in np.flatnonzero(data.schema.is_category[block]):
            codes = pd.factorize(values[:, at], use_na_sentinel=False)[0]
            values[:, at] = codes == np.bincount(codes).argmax()
        ranks = pd.DataFrame(values).rank()
        vectors[block] = directions((ranks - ranks.mean()).fillna(0).to_numpy().T)
    return vectors


def recodings(data: Dataset, rows: np.ndarray, vectors: np.ndarray) -> list[list[int]]:
    """Tie each category to the inputs that it all but determines, as a degree does years of school.

    Its profile shows only one of its levels, so correlation misses these.
    """
    many_levels = [at for at, each in enumerate(data.schema.inputs) if len(each.levels) > 2]
    if not many_levels:
        return []
    by_row, ties = np.ascontiguousarray(vectors.T), []
    for at in many_levels[: int(1e10 / vectors.size)]:  # a bound on time
        checkpoint()
        codes = pd.factorize(data.values[rows, at], use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        if len(counts) * 5 <= len(rows):  # with fewer rows to a level, levels explain anything
            levels = sparse.csr_array(
                (np.float32(counts[codes] ** -0.5), (codes, range(len(rows))))
            )
            explained = ((levels @ by_row) ** 2).sum(axis=0)
            ties.append([at, *np.flatnonzero(explained >= 0.9).tolist()])
    return ties


def cluster_inputs(vectors: np.ndarray, ties: Ties = ()) -> list[list[int]]:
    """Cluster ``profiles`` by average linkage at |r| ≥ 0.7, and join clusters that share a tie."""
    linked = [
        cluster.tolist()
        for component in members_of(_components(vectors))
        for cluster in _link(vectors, component)
    ]
    joined = SearchSpace(len(vectors), ties=[*linked, *ties]).locus_of
    return [cluster.tolist() for cluster in members_of(joined)]


def halves(vectors: np.ndarray, inputs: np.ndarray) -> list[np.ndarray]:
    """Split some inputs in two, so that those whose ``vectors`` correlate tend to stay together."""
    if len(inputs) <= 2:
        return [inputs[[at]] for at in range(len(inputs))]
    own = vectors[inputs]
    axes = own[[0, np.abs(own @ own[0]).argmin()]]
    for _ in range(8):  # two-means, in which an input and its negative are the same
        loadings = own @ axes.T
        lean = loadings[:, 0] ** 2 - loadings[:, 1] ** 2
        axes = directions((loadings * np.c_[lean >= 0, lean < 0]).T @ own)
    # Neither half is under a quarter, or the tree would be as deep as it is wide.
    cut = np.clip((lean < 0).sum(), -(-len(inputs) // 4), 3 * len(inputs) // 4)
    return np.split(inputs[np.argsort(lean, kind="stable")], [cut])


def _components(vectors: np.ndarray) -> np.ndarray:
    """Label chains of alike inputs. Average linkage never joins inputs of different chains."""
    labels = np.arange(len(vectors))
    for block in blocks(len(vectors), len(vectors), 2**22):
        checkpoint()
        mine, earlier = labels[block], labels[: block.stop]
        alike = np.abs(vectors[block] @ vectors[: block.stop].T) >= ALIKE
        left, right = np.nonzero(alike & (mine[:, None] != earlier))
        links = sparse.coo_array(
            (np.ones(len(left), bool), (mine[left], earlier[right])), (len(vectors),) * 2
        )
        labels = sparse.csgraph.connected_components(links, directed=False)[1][labels]
    return labels


def _link(vectors: np.ndarray, inputs: np.ndarray) -> Iterator[np.ndarray]:
    if len(inputs) == 1:
        yield inputs
        return
    checkpoint()
    own = vectors[inputs]
    if len(inputs) <= _MOST_LINKED_AT_ONCE:
        distances = squareform(np.maximum(1 - np.abs(own @ own.T), 0), checks=False)
        labels = fcluster(linkage(distances, "average"), 1 - ALIKE, "distance")
        yield from (inputs[members] for members in members_of(labels))
        return
    # Too many for a table of distances: halve them between two inputs that are far apart.
    first = np.abs(own @ own[np.abs(own @ own[0]).argmin()])
    if first.min() >= ALIKE:
        yield inputs
        return
    order = np.argsort(first - np.abs(own @ own[first.argmin()]), kind="stable")
    for half in np.array_split(inputs[order], 2):
        yield from _link(vectors, half)
