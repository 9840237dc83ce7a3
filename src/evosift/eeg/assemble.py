"""Line up the features of many recordings, by channel name, in one table."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from evosift.eeg.block_columns import block_frame
from evosift.eeg.common_ground import references
from evosift.eeg.contrasts import contrast_frame
from evosift.eeg.measure import feature_names
from evosift.eeg.recording import Recording
from evosift.eeg.settings import EVENT_SPAN, Recipe
from evosift.errors import EvosiftError
from evosift.tables.provenance import MEASURE_PREFIX


def complete_recipe(recipe: Recipe, recordings: list[Recording]) -> Recipe:
    """Fill in what the recipe left to the recordings, so that it can be replayed."""
    example_of = {recording.locked: recording.name for recording in recordings}
    if len(example_of) > 1:
        raise EvosiftError(
            f"{example_of[True]} holds trials locked to an event and {example_of[False]} does "
            "not, so their features are not comparable. Make a table for each kind."
        )
    windows = dict.fromkeys(
        tuple(window) for recording in recordings for window in recording.windows
    )
    if all("start" in recording.rows for recording in recordings):  # all were continuous
        if recipe.events:
            recipe = replace(recipe, span=recipe.span or EVENT_SPAN)
        else:
            recipe = replace(recipe, window=recipe.window_seconds)
    units = {recording.judged_unit for recording in recordings} - {None}
    return replace(
        recipe,
        unit=units.pop() if len(units) == 1 else recipe.unit,
        locked=recordings[0].locked,
        evoked=[list(window) for window in windows],
        channels=_distinct(chain.from_iterable(dict.fromkeys(r.channels for r in recordings))),
    )


def feature_frame(recordings: list[Recording], recipe: Recipe) -> pd.DataFrame:
    """Return the columns of a complete recipe. What a recording lacks is missing."""
    channels, features = recipe.channels or [], feature_names(recipe, recipe.evoked or [])
    place_of = {channel.upper(): at for at, channel in enumerate(channels)}
    ends = np.cumsum([len(recording.values) for recording in recordings])
    values = np.full((ends[-1], len(channels), len(features)), np.nan, np.float32)
    places = {
        (names, measured): np.ix_(
            [place_of[name.upper()] for name in names], [features.index(f) for f in measured]
        )
        for names, measured in {
            (recording.channels, recording.features) for recording in recordings
        }
    }
    for recording, end in zip(recordings, ends, strict=True):
        at_channels, at_features = places[recording.channels, recording.features]
        values[end - len(recording.values) : end, at_channels, at_features] = recording.values
    names = [f"{channel}_{feature}" for channel in channels for feature in features]
    frame = pd.DataFrame(values.reshape(len(values), -1), columns=names, copy=False)
    others = contrast_frame(frame, recipe), block_frame(recordings, recipe)
    return pd.concat([frame, *(other for other in others if other.shape[1])], axis=1)


def measures_frame(recordings: list[Recording], recipe: Recipe) -> pd.DataFrame:
    """Return how each row's recording was made. Single UCI trials have no measures."""
    if not all(recording.measures for recording in recordings):
        return pd.DataFrame()
    n_channels = len(recipe.channels or [])
    frame = pd.DataFrame(
        each.measures
        | {
            "dead": 1 - (~np.isnan(each.values).all(axis=2)).sum(axis=1).mean() / n_channels,
            "rate": each.rate,
            "highpass": each.pass_band[0],
            "lowpass": each.pass_band[1],
        }
        for each in recordings
    )
    # Rounding keeps what is only arithmetic's noise from telling recordings apart.
    frame = frame.astype(float).round(3).assign(reference=references(recordings))
    rows = frame.index.repeat([len(recording.values) for recording in recordings])
    return frame.loc[rows].add_prefix(MEASURE_PREFIX).reset_index(drop=True)


def bookkeeping_frame(recordings: list[Recording], with_names: bool) -> pd.DataFrame:
    """Return the columns that say where each row came from, subject first."""
    own = {name for recording in recordings for name in recording.rows} | {"recording"}
    labels = pd.DataFrame(
        {"subject": None, **({"recording": recording.name} if with_names else {})}
        | {
            f"{name}_label" if name in own - {"subject"} else name: value
            for name, value in recording.labels.items()
        }
        for recording in recordings
    )
    if "alcoholic" in labels and recordings[0].is_uci and labels["alcoholic"].isna().any():
        labels["alcoholic"] = labels["alcoholic"].astype("Int8")
    frame = labels.loc[labels.index.repeat([len(r.values) for r in recordings])].reset_index(
        drop=True
    )
    if any(recording.rows for recording in recordings):
        rows = [
            pd.DataFrame(recording.rows, index=range(len(recording.values)))
            for recording in recordings
        ]
        for name, column in pd.concat(rows, ignore_index=True).items():
            frame[name] = column.fillna(frame[name]) if name == "subject" else column
    return frame


def _distinct(channels: Iterable[str]) -> list[str]:
    """Keep the first spelling of names that differ only in case."""
    first: dict[str, str] = {}
    for channel in channels:
        first.setdefault(channel.upper(), channel)
    return list(first.values())
