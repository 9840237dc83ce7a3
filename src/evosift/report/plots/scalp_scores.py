"""Scores by column name, arranged by electrode and feature for a scalp map."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.eeg.columns import FAMILIES, PAIR_FAMILIES, PAIRED, feature_order, parse_columns
from evosift.eeg.positions import flat_positions
from evosift.errors import EvosiftError, listing


@dataclass(frozen=True)
class ScalpScores:
    values: pd.DataFrame
    """Electrodes by features, in the order that they are drawn."""
    confirmed: pd.DataFrame
    """True or false, in the same shape."""
    positions: np.ndarray
    """(electrodes, 2)"""
    family_of: dict[str, str]
    unplaced: list[str]
    is_mask: bool


def arrange(
    scores: pd.Series | Mapping[Any, float], confirmed: Iterable[Hashable], montage: Any
) -> ScalpScores:
    """Place each score by its name. Scores of other inputs, such as age, are passed over."""
    if isinstance(scores, pd.DataFrame) and 1 in scores.shape:
        scores = scores.iloc[0] if len(scores) == 1 else scores.iloc[:, 0]
    if not isinstance(scores, pd.Series | Mapping):
        raise EvosiftError(
            "A scalp map needs scores by name: a Series or dict such as {'C3_alpha': 0.4}. "
            "For a table, pass one row or the mean of its rows."
        )
    scores = pd.Series(scores)
    positions = flat_positions(montage)
    channels = None if montage is None else list(positions)
    columns = parse_columns(scores.index, channels=channels, assume_eeg=montage is not None)
    if columns.empty:
        columns = parse_columns(scores.index, channels=channels, assume_eeg=True)
    if columns.empty:
        raise EvosiftError(
            f"None of these names holds an electrode: {listing(scores.index)}. Name scores like "
            "'C3_alpha', or give your own electrodes' positions as montage=."
        )
    scores = scores[scores.index.isin(columns.index)].infer_objects()
    cells = columns.loc[scores.index].assign(value=_as_numbers(scores))
    cells["confirmed"] = cells.index.isin(
        [confirmed] if isinstance(confirmed, str) else [*confirmed]
    )
    # A pair's score counts at both of its electrodes.
    ends = cells["channel"].str.split(PAIRED).where(cells["family"].isin(PAIR_FAMILIES))
    cells = cells.assign(channel=ends.fillna(cells["channel"])).explode("channel")
    drawable = _with_own_position(cells.loc[cells["placed"], "channel"].unique(), positions)
    unplaced = [channel for channel in cells["channel"].unique() if channel not in drawable]
    cells = cells[cells["channel"].isin(drawable)]
    family_of = dict(zip(cells["feature"], cells["family"], strict=True))
    features = sorted(family_of, key=lambda f: (FAMILIES.index(family_of[f]), feature_order(f)))
    # Where two names mean the same electrode and feature, the larger score is shown.
    by_cell = cells.sort_values("value", key=abs, ascending=False).groupby(["channel", "feature"])
    shape = {"index": drawable, "columns": features}
    return ScalpScores(
        values=by_cell["value"].first().unstack().reindex(**shape),
        confirmed=by_cell["confirmed"].any().unstack(fill_value=False).reindex(**shape),
        positions=np.array([positions[channel] for channel in drawable]).reshape(-1, 2),
        family_of={feature: family_of[feature] for feature in features},
        unplaced=unplaced,
        is_mask=pd.api.types.is_bool_dtype(scores),
    )


def _as_numbers(scores: pd.Series) -> np.ndarray:
    try:
        numbers = scores.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise EvosiftError(f"Scores for a scalp map must be numbers: {error}.") from error
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _with_own_position(channels: Iterable[str], positions: Mapping[str, np.ndarray]) -> list[str]:
    """Leave out channels that share a position, as they would hide one another."""
    spots = pd.Series({c: tuple(positions[c].round(4)) for c in channels if c in positions})
    return sorted(spots.index[~spots.duplicated(keep=False)])
