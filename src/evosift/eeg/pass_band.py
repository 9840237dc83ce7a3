"""Keep bands that filters have emptied out of the table."""

from dataclasses import replace

import numpy as np

from evosift.eeg.recording import Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.summary import Tally
from evosift.errors import EvosiftError, listing


def within_pass_band(
    recipe: Recipe, recordings: list[Recording], tally: Tally, keep_all: bool
) -> Recipe:
    """Drop the bands outside what every recording passes, from the recipe and the recordings.

    With ``keep_all`` the user named the bands, and is only warned.
    """
    low = max(recipe.highpass or 0, *(recording.pass_band[0] for recording in recordings))
    high = min(recipe.lowpass or np.inf, *(recording.pass_band[1] for recording in recordings))
    outside = [name for name, (start, end) in recipe.bands.items() if end <= low or start >= high]
    partly = [n for n, (a, b) in recipe.bands.items() if n not in outside and (a < low or b > high)]
    narrowest = min(recordings, key=lambda recording: np.diff(recording.pass_band)[0])
    differ = len({recording.pass_band for recording in recordings}) > 1
    passed = f"the pass band of {low:g} to {high:g} Hz"
    where = passed + f" (narrowest in {narrowest.name})" * differ
    if partly:
        tally.notes.append(f"Partly filtered out, by {where}: {listing(partly)}.")
    if not outside:
        return recipe
    if keep_all:
        tally.warnings.append(f"Filtered out, as outside {where}: {listing(outside)}.")
        tally.threaten(
            "filtered_band",
            f"These bands lie outside {passed}, so they hold only what a filter let through: "
            f"{listing(outside)}.",
        )
        return recipe
    bands = {name: band for name, band in recipe.bands.items() if name not in outside}
    if len(bands) < (2 if recipe.power != "absolute" else not recordings[0].windows):
        raise EvosiftError(f"Too few bands lie inside {where}. Choose others with --band.")
    tally.notes.append(
        f"Left out {listing(outside)}: filtered, as outside {where}. --band keeps what it names."
    )
    recipe = replace(recipe, bands=bands)
    for recording in recordings:
        _drop_bands(recording, outside)
    return recipe


def _drop_bands(recording: Recording, bands: list[str]) -> None:
    kept = [name for name in recording.features if name.removeprefix("relative_") not in bands]
    values = recording.values[..., [recording.features.index(name) for name in kept]]
    shares = [name.startswith("relative_") for name in kept]
    values[..., shares] /= values[..., shares].sum(axis=-1, keepdims=True)
    recording.features, recording.values = tuple(kept), values
