"""Keep what a table's recordings were like, and compare new recordings with that."""

from dataclasses import replace
from typing import Any

import numpy as np

from evosift.eeg.common_ground import UNKNOWN, felt, references
from evosift.eeg.concerns import Concern, Topic
from evosift.eeg.recording import Recording
from evosift.eeg.settings import Recipe
from evosift.eeg.signals import Signals
from evosift.eeg.survey import EDGE_DOUBT
from evosift.errors import EvosiftError

SCALE_FACTOR = 3.0
"""People differ by less than this from the usual ones, and units and gains by more."""
_NOTICED = {"hum": 10.0, "blinks": 15.0, "muscle": 6.0, "rejected": 0.25}
"""A measure is unusual when it exceeds every training recording's by this, in its own unit."""
_REMEDY = "so the model's answer could not be trusted."


def what_was_seen(recordings: list[Recording]) -> dict[str, list[Any]] | None:
    """Return each measure's range and the references, without saying whose they are."""
    if any(recording.is_uci for recording in recordings):
        return None
    values = {n: [each.measures.get(n, np.nan) for each in recordings] for n in _NOTICED}
    values["rate"] = [recording.rate for recording in recordings]
    values["highpass"] = [recording.pass_band[0] for recording in recordings]
    values["lowpass"] = [recording.pass_band[1] for recording in recordings]
    scales = [recording.measures["scale"] for recording in recordings]
    usual = np.quantile(scales, [0.1, 0.9]) * [1 / SCALE_FACTOR, SCALE_FACTOR]
    values["scale"] = [*usual, 0.99 * min(scales), 1.01 * max(scales)]
    seen: dict[str, list[Any]] = {"reference": sorted(set(references(recordings)))}
    for name, each in values.items():
        if not np.isnan(each).all():
            ends = [float(np.nanmin(each)), float(np.nanmax(each))]
            is_exact = name in ("rate", "highpass", "lowpass")
            seen[name] = ends if is_exact else [float(f"{end:.4g}") for end in ends]
    return seen


def at_training_rate(recipe: Recipe) -> Recipe:
    """Have new recordings resampled, if the training ones had one rate."""
    slowest, fastest = (recipe.seen or {}).get("rate", (0, np.inf))
    return recipe if recipe.resample or slowest < fastest else replace(recipe, resample=slowest)


def mended(recipe: Recipe, recording: Recording, signals: Signals) -> Recipe:
    """Return the recipe that makes a new recording like the training ones, or refuse it."""
    if recipe.seen is None:
        return recipe
    if recording.rate != signals.rate and recording.rate not in recipe.seen["rate"]:
        recording.concerns.append(Concern(Topic.MENDED, f"resampled to {signals.rate:g} Hz"))
    recipe = _with_pass_band(recipe, recording, recipe.seen, signals.rate)
    return recipe if recipe.reference else _with_reference(recipe, recording, signals)


def _with_pass_band(
    recipe: Recipe, recording: Recording, seen: dict[str, list[Any]], rate: float
) -> Recipe:
    low, high = felt(recording.pass_band, recipe)
    narrowest = felt((seen["highpass"][1], seen["lowpass"][0]), recipe)
    widest = felt((seen["highpass"][0], seen["lowpass"][1]), recipe)
    doubt = 1 if recording.states_pass_band else EDGE_DOUBT
    if low > narrowest[0] * doubt**2 or high * doubt < narrowest[1]:
        raise EvosiftError(
            "Its pass band of {:g} to {:g} Hz is narrower ".format(*recording.pass_band)
            + f"than the training recordings' {seen['highpass'][1]:g} to {seen['lowpass'][0]:g} "
            f"Hz, {_REMEDY} Give the unfiltered recording, or train on a table made with "
            "--highpass and --lowpass to match."
        )
    if low * doubt**2 < widest[0]:
        recipe = replace(recipe, highpass=widest[0])
        recording.concerns.append(Concern(Topic.MENDED, f"filtered below {widest[0]:g} Hz"))
    if high > widest[1] * doubt and widest[1] < rate / 2:
        recipe = replace(recipe, lowpass=widest[1])
        recording.concerns.append(Concern(Topic.MENDED, f"filtered above {widest[1]:g} Hz"))
    return recipe


def _with_reference(recipe: Recipe, recording: Recording, signals: Signals) -> Recipe:
    known = (recipe.seen or {})["reference"]
    own = recording.reference or next((name for name in recording.flat if name in known), UNKNOWN)
    if own in known or len(known) > 1:
        return recipe
    (wanted,) = known
    if wanted == "average" or wanted in recording.channels:
        signals.references = [] if wanted == "average" else [recording.channels.index(wanted)]
        recording.concerns.append(Concern(Topic.MENDED, f"re-referenced to {wanted}"))
        return replace(recipe, reference=[wanted.lower()])
    if own == "average" or UNKNOWN not in (own, wanted):
        raise EvosiftError(
            f"Its reference is {own}, and that of the training recordings ({wanted}) cannot be "
            f"restored from it, {_REMEDY} Train on a table made with --reference average."
        )
    recording.concerns.append(Concern(Topic.UNUSUAL, f"reference {own}, and theirs {wanted}"))
    return recipe


def compare(recipe: Recipe, recording: Recording) -> None:
    """Refuse a measured recording of another scale, and note what else is unusual."""
    if recipe.seen is None:
        return
    scale, (least, most) = recording.measures["scale"], recipe.seen["scale"]
    if not least <= scale <= most:
        raise EvosiftError(
            f"Its typical deviation is {scale:.3g} µV, and the training recordings allow "
            f"{least:.3g} to {most:.3g}, {_REMEDY} Check its unit and the amplifier's gain."
        )
    for name, margin in _NOTICED.items():
        value, most = recording.measures.get(name, np.nan), recipe.seen.get(name, [np.inf])[-1]
        if value > most + margin:
            detail = f"{name} {value:.3g}, and theirs at most {most:.3g}"
            recording.concerns.append(Concern(Topic.UNUSUAL, detail))
