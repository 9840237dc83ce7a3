"""Bring recordings that differ in reference, rate or pass band to what they all can give."""

from collections import Counter
from dataclasses import replace

import numpy as np

from evosift.eeg.recording import Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.survey import FEWEST_TO_AVERAGE
from evosift.errors import counted, listing

UNKNOWN = "unknown"


def common_ground(
    recipe: Recipe, recordings: list[Recording], named_bands: bool
) -> tuple[Recipe, list[str]]:
    """Return the recipe under which the recordings are alike, and what it changes."""
    notes: list[str] = []
    if recipe.differences == "keep" or all(recording.is_uci for recording in recordings):
        return recipe, notes
    rates = sorted({recording.rate for recording in recordings})
    if not recipe.resample and rates[-1] > 1.001 * rates[0]:
        recipe = replace(recipe, resample=rates[0])
        notes.append(
            f"The recordings differ in rate ({listing(f'{rate:g}' for rate in rates)} Hz), so all "
            f"were resampled to {rates[0]:g} Hz."
        )
    recipe = _one_pass_band(recipe, recordings, named_bands, notes)
    return _one_reference(recipe, recordings, notes), notes


def felt(band: tuple[float, float], recipe: Recipe) -> tuple[float, float]:
    """Return a pass band without the edges that the recipe's features cannot feel."""
    starts, ends = np.reshape([*recipe.bands.values()] or [1, 45], (-1, 2)).T
    # Evoked waves are slow, and a filter bends them well below any band.
    slowest = min(starts.min() / 2, 0.25 if recipe.locked or recipe.events else np.inf)
    low = band[0] if band[0] > max(slowest, recipe.highpass or 0) else 0.0
    high = band[1] if band[1] < min(ends.max(), recipe.lowpass or np.inf) else np.inf
    return low, high


def references(recordings: list[Recording]) -> list[str]:
    """Name each recording's reference. A channel that is flat in many is taken for theirs."""
    shared = _in_many(Counter(name for each in recordings for name in each.flat), len(recordings))
    return [
        each.reference or next((name for name in each.flat if name in shared), UNKNOWN)
        for each in recordings
    ]


def _in_many(counts: Counter[str], total: int) -> set[str]:
    return {name for name, count in counts.items() if count >= max(2, total / 10)}


def _one_pass_band(
    recipe: Recipe, recordings: list[Recording], named_bands: bool, notes: list[str]
) -> Recipe:
    as_cut = replace(recipe, locked=recordings[0].locked)
    lows, highs = zip(*(felt(each.pass_band, as_cut) for each in recordings), strict=True)
    low = max(lows) if len(set(lows)) > 1 else None
    high = min(highs) if len(set(highs)) > 1 else None
    if high and high >= min(each.rate for each in recordings) / 2:  # resampling sees to that
        high = None
    if not (low or high):
        return recipe
    recipe = replace(recipe, highpass=low or recipe.highpass, lowpass=high or recipe.lowpass)
    edges = [f"above {low:g} Hz"] if low else []
    edges += [f"below {high:g} Hz"] if high else []
    notes.append(
        f"The recordings differ in pass band, so all were filtered to what lies "
        f"{' and '.join(edges)}{'' if named_bands else ', and no band reaches beyond that'}."
    )
    if named_bands:
        return recipe
    # Beyond the edge, a recording that was filtered twice still has less than the others.
    inside = {n: [max(a, low or 0), min(b, high or b)] for n, (a, b) in recipe.bands.items()}
    bands = {
        name: band if band[0] < band[1] else recipe.bands[name] for name, band in inside.items()
    }
    return replace(recipe, bands=bands)


def _one_reference(recipe: Recipe, recordings: list[Recording], notes: list[str]) -> Recipe:
    found = Counter(references(recordings))
    if recipe.reference or len(found) == 1:
        return recipe
    channels = list(dict.fromkeys(name for each in recordings for name in each.channels))
    if any("-" in name and not name[0].isdigit() for name in channels):  # bipolar: no reference
        return recipe
    # An average over other channels is another reference.
    lacking = Counter(n for each in recordings for n in {*channels} - {*each.live_channels})
    unusual = _in_many(lacking, len(recordings))
    kept = [name for name in channels if name not in unusual]
    kinds = listing(f"{kind} in {counted(count, 'file')}" for kind, count in found.items())
    if len(kept) < FEWEST_TO_AVERAGE:
        notes.append(
            f"The recordings differ in reference ({kinds}), and share too few channels for an "
            "average. Name a channel that they all have with --reference."
        )
        return recipe
    without = f", without {listing(sorted(unusual))}, which many lack" * bool(unusual)
    notes.append(
        f"The recordings differ in reference ({kinds}), so all were given the average{without}."
    )
    return replace(recipe, reference=["average"], channels=kept if unusual else recipe.channels)
