"""Line up the features of many recordings, by channel name, in one table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from evosift.eeg.block import Block
from evosift.eeg.measure import feature_names
from evosift.eeg.settings import EVENT_SPAN, Recipe
from evosift.errors import EvosiftError


def settle(recipe: Recipe, blocks: list[Block]) -> Recipe:
    """Fill in what the recipe left to the recordings, so that it can be replayed."""
    example_of = {block.locked: block.name for block in blocks}
    if len(example_of) > 1:
        raise EvosiftError(
            f"{example_of[True]} holds trials locked to an event and {example_of[False]} does "
            "not, so their features are not comparable. Make a table for each kind."
        )
    windows = dict.fromkeys(tuple(window) for block in blocks for window in block.windows)
    if all("start" in block.rows for block in blocks):  # all were continuous, and cut by us
        if recipe.events:
            recipe = replace(recipe, span=recipe.span or EVENT_SPAN)
        else:
            recipe = replace(recipe, window=recipe.window_seconds)
    return replace(
        recipe,
        locked=blocks[0].locked,
        evoked=[list(window) for window in windows],
        channels=_distinct(c for names in {b.channels: 0 for b in blocks} for c in names),
    )


def feature_frame(blocks: list[Block], recipe: Recipe) -> pd.DataFrame:
    """Return every feature of every channel in a settled recipe; what a block lacks is missing."""
    channels, features = recipe.channels or [], feature_names(recipe, recipe.evoked or [])
    place_of = {channel.upper(): at for at, channel in enumerate(channels)}
    ends = np.cumsum([len(block.values) for block in blocks])
    values = np.full((ends[-1], len(channels), len(features)), np.nan, np.float32)
    places = {
        (names, measured): np.ix_(
            [place_of[name.upper()] for name in names], [features.index(f) for f in measured]
        )
        for names, measured in {(block.channels, block.features) for block in blocks}
    }
    for block, end in zip(blocks, ends, strict=True):
        at_channels, at_features = places[block.channels, block.features]
        values[end - len(block.values) : end, at_channels, at_features] = block.values
    names = [f"{channel}_{feature}" for channel in channels for feature in features]
    return pd.DataFrame(values.reshape(len(values), -1), columns=names, copy=False)


def bookkeeping_frame(blocks: list[Block], with_names: bool) -> pd.DataFrame:
    """Return the columns that say where each row came from, subject first."""
    own = {name for block in blocks for name in block.rows} | {"recording"}
    labels = pd.DataFrame(
        {"subject": None, **({"recording": block.name} if with_names else {})}
        | {
            f"{name}_label" if name in own - {"subject"} else name: value
            for name, value in block.labels.items()
        }
        for block in blocks
    )
    if "alcoholic" in labels and blocks[0].is_uci and labels["alcoholic"].isna().any():
        labels["alcoholic"] = labels["alcoholic"].astype("Int8")
    frame = labels.loc[labels.index.repeat([len(b.values) for b in blocks])].reset_index(drop=True)
    if any(block.rows for block in blocks):
        rows = [pd.DataFrame(block.rows, index=range(len(block.values))) for block in blocks]
        for name, column in pd.concat(rows, ignore_index=True).items():
            frame[name] = column.fillna(frame[name]) if name == "subject" else column
    return frame


def _distinct(channels: Iterable[str]) -> list[str]:
    """Keep the first spelling of names that differ only in case."""
    first: dict[str, str] = {}
    for channel in channels:
        first.setdefault(channel.upper(), channel)
    return list(first.values())
