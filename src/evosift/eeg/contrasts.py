"""Columns that compare two band powers of a row: ratios, and left against right."""

import re

import numpy as np
import pandas as pd

from evosift.eeg.channels import ELECTRODES, is_lettered_cap
from evosift.eeg.columns import pair_name
from evosift.eeg.settings import Recipe
from evosift.errors import EvosiftError, listing


def contrast_frame(power: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """Return the ratios and asymmetries that a complete recipe asks for."""

    def ratio(one: str, other: str) -> pd.Series:
        return (power[one] / power[other]).where((power[one] > 0) & (power[other] > 0))

    channels, columns = recipe.channels or [], {}
    kind = "relative_" * (recipe.power == "relative")
    for top, bottom in recipe.ratios or []:
        for channel in channels:
            name = f"{channel}_{top}_over_{bottom}"
            columns[name] = ratio(f"{channel}_{kind}{top}", f"{channel}_{kind}{bottom}")
    for left, right in _mirrored(channels) if "asymmetry" in recipe.families else ():
        for band in recipe.bands:
            name = pair_name(band, "asymmetry", left, right)
            columns[name] = np.log(ratio(f"{right}_{band}", f"{left}_{band}"))
    return pd.DataFrame(columns)


def _mirrored(channels: list[str]) -> list[tuple[str, str]]:
    """An odd number lies on the left, and the next number at the same place on the right."""
    pairs = []
    for left in () if is_lettered_cap(channels) else channels:
        match = re.fullmatch(r"(\D+)(\d*[13579])(h?)", left)
        if match and left.upper() in ELECTRODES:
            right = f"{match[1]}{int(match[2]) + 1}{match[3]}"
            pairs += [(left, right)] * (right in channels)
    if not pairs:
        raise EvosiftError(
            "Asymmetry needs a left and a right electrode with standard names, such as F3 and F4. "
            f"The channels are: {listing(channels, 24)}."
        )
    return pairs
