"""The columns of block features: each block's values, repeated in its rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import linalg

from evosift.eeg.columns import SHAPES, pair_name
from evosift.eeg.positions import flat_positions
from evosift.eeg.recording import Block, Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.summary import Tally
from evosift.errors import EvosiftError, counted, listing

MOST_CELLS = 25_000_000
"""Of pairs. A study holds each as float64, and several copies of the rows that it learns from."""
FEWEST_PAIRED, MOST_PAIRED = 8, 64
SHRINKAGE = 0.001
"""This share of the mean variance keeps the logarithm finite where two channels are bridged."""
_PAIRED = ("covariance", "coherence")


def with_pair_channels(recipe: Recipe, recordings: list[Recording], tally: Tally) -> Recipe:
    """Settle the families that the recordings have, and the channels that are paired."""
    if not all(recording.blocks for recording in recordings):
        return replace(recipe, families=[f for f in recipe.families if f == "asymmetry"])
    n_matrices = len(recipe.bands) * sum(family in recipe.families for family in _PAIRED)
    spelling = {channel.upper(): channel for channel in recipe.channels or []}
    if recipe.pair_channels:
        if absent := [name for name in recipe.pair_channels if name.upper() not in spelling]:
            raise EvosiftError(f"--pair-channel names {listing(absent)}, which is not measured.")
        return replace(recipe, pair_channels=[spelling[n.upper()] for n in recipe.pair_channels])
    if not n_matrices:
        return recipe
    # Leaving a channel out moves its neighbours' logarithms a little, so it should be rare.
    holders = Counter(name.upper() for each in recordings for name in each.live_channels)
    usual = [name for key, name in spelling.items() if holders[key] >= 0.9 * len(recordings)]
    n_rows = sum(len(recording.values) for recording in recordings)
    room = int(np.sqrt(2 * MOST_CELLS / (n_rows * n_matrices)) - 0.5)
    chosen = _spread(usual, int(np.clip(room, FEWEST_PAIRED, MOST_PAIRED)))
    if len(chosen) < len(usual):
        tally.notes.append(
            f"To keep the table small, pairs are of {counted(len(chosen), 'channel')} spread over "
            f"the head: {listing(chosen, MOST_PAIRED)}. --pair-channel chooses others, and longer "
            "windows leave room for more."
        )
    return replace(recipe, pair_channels=chosen if len(chosen) > 1 else None)


def _spread(channels: list[str], count: int) -> list[str]:
    """Choose each next channel farthest from those so far, or evenly if positions are unknown."""
    if len(channels) <= count:
        return channels
    positions = flat_positions()
    if not all(channel in positions for channel in channels):
        return [channels[at] for at in np.linspace(0, len(channels) - 1, count).round().astype(int)]
    points = np.array([positions[channel] for channel in channels])
    apart = np.linalg.norm(points[:, None] - points, axis=-1).round(6)
    chosen = [int(apart.sum(axis=1).argmin())]
    while len(chosen) < count:
        chosen.append(int(apart[chosen].min(axis=0).argmax()))
    return [channels[at] for at in sorted(chosen)]


def block_frame(recordings: list[Recording], recipe: Recipe) -> pd.DataFrame:
    """Return the block features of a complete recipe, with a row for each of the table's."""
    blocks = [(recording, block) for recording in recordings for block in recording.blocks]
    if not blocks:
        return pd.DataFrame()
    if not all(recording.blocks for recording in recordings):
        raise EvosiftError("Single UCI trials are too short for this recipe's block features.")
    firsts = np.cumsum([0, *(len(recording.blocks) for recording in recordings[:-1])])
    rows = np.concatenate([r.block_of + first for r, first in zip(recordings, firsts, strict=True)])
    values = np.array([np.hstack([[], *_values(*each, recipe)]) for each in blocks], np.float32)
    return pd.DataFrame(values[rows], columns=list(_names(recipe)), copy=False)


def _matrices(recipe: Recipe) -> Iterator[tuple[str, str, tuple[np.ndarray, ...]]]:
    """Yield each family and band with its entries. A channel's coherence with itself is 1."""
    for family in (family for family in _PAIRED if family in recipe.families):
        entries = np.triu_indices(len(recipe.pair_channels or []), int(family == "coherence"))
        yield from ((family, band, entries) for band in recipe.bands if recipe.pair_channels)


def _shapes(recipe: Recipe) -> dict[int, str]:
    asked = ["slope" in recipe.families] * 2 + ["alpha-peak" in recipe.families] * 2
    return {at: name for at, name in enumerate(SHAPES) if asked[at]}


def _names(recipe: Recipe) -> Iterator[str]:
    paired = np.array(recipe.pair_channels or [], object)
    for family, band, (ones, others) in _matrices(recipe):
        for one, other in zip(paired[ones], paired[others], strict=True):
            yield pair_name(band, family, one, other)
    for channel in recipe.channels or []:
        yield from (f"{channel}_{name}" for name in _shapes(recipe).values())


def _values(recording: Recording, block: Block, recipe: Recipe) -> Iterator[np.ndarray]:
    own = pd.Index([channel.upper() for channel in recording.channels])
    # A channel that the recording lacks has the place -1, where a missing value is put.
    paired, every = (
        own.get_indexer([name.upper() for name in names or []])
        for names in (recipe.pair_channels, recipe.channels)
    )
    is_averaged = (recipe.reference or (recipe.seen or {}).get("reference")) == ["average"]
    for family, band, entries in _matrices(recipe):
        matrix = np.pad(block.pairs[family, band], (0, 1), constant_values=np.nan)
        matrix = matrix[np.ix_(paired, paired)].astype(float)
        yield (_logarithm(matrix, is_averaged) if family == "covariance" else matrix)[entries]
    if shapes := list(_shapes(recipe)):
        yield np.vstack([block.shapes, [np.nan] * len(SHAPES)])[np.ix_(every, shapes)].ravel()


def _logarithm(covariance: np.ndarray, is_averaged: bool) -> np.ndarray:
    """Take the matrix logarithm over the channels that have a signal.

    After an average reference their sum is zero. Its logarithm would weigh on every entry, by an
    amount that changes when a channel is lost, so it is given the mean of the others.
    """
    live = np.flatnonzero(covariance.diagonal() > 0)
    result = np.full_like(covariance, np.nan)
    if len(live) > is_averaged:
        basis = linalg.helmert(len(live)).T if is_averaged else np.eye(len(live))
        variances, axes = np.linalg.eigh(basis.T @ covariance[np.ix_(live, live)] @ basis)
        logs, axes = np.log(variances + SHRINKAGE * variances.mean()), basis @ axes
        result[np.ix_(live, live)] = (axes * logs) @ axes.T + is_averaged * logs.mean() / len(live)
    return result
