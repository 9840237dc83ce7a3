"""Bring an option's value into one form, whether it was typed in the command or given in Python."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from evosift.eeg.channels import canonical
from evosift.errors import EvosiftError, check_choice

_NUMBER = r"-?\d*\.?\d+"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*(?::|-|–|,|to|\.\.)\s*({_NUMBER})?\s*")


def texts(given: Any) -> list[str] | None:
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [str(item) for item in items] or None


def names(given: Any) -> list[str] | None:
    """Like `texts`, where commas part names too."""
    parts = [part.strip() for text in texts(given) or [] for part in text.split(",")]
    return list(filter(None, parts)) or None


def lower_names(given: Any) -> list[str] | None:
    return [name.lower() for name in names(given) or []] or None


def electrodes(given: Any) -> list[str] | None:
    return list(dict.fromkeys(map(canonical, names(given) or []))) or None


def choices(given: Any, what: str, known: Sequence[str]) -> list[str]:
    chosen = [name.replace("_", "-") for name in lower_names(given) or [] if name != "none"]
    for name in chosen:
        check_choice(what, name, known)
    return [name for name in known if name in chosen]


def number_or_none(given: Any, option: str) -> float | None:
    if given is False or str(given).lower() == "none":
        return None
    if not re.fullmatch(_NUMBER, str(given)):
        raise EvosiftError(f"{option} takes a number or 'none', not {given!r}.")
    return float(given)


def ratios(given: Any) -> list[list[str]] | None:
    found = [[band.strip() for band in text.split("/")] for text in names(given) or []]
    if any(len(set(ratio)) != 2 or len(ratio) != 2 for ratio in found):
        raise EvosiftError(f"--ratio takes two bands, such as theta/beta, not {given!r}.")
    return found or None


def peaks(given: Any) -> list[list[Any]] | None:
    found = []
    for text in texts(given) or []:
        sign, _, window = text.lower().partition("=")
        if sign not in ("positive", "negative"):
            raise EvosiftError(
                f"--peak takes a sign and a window, such as positive=0.25:0.5 or "
                f"negative=0.08:0.2, not {text!r}."
            )
        found.append([sign, *limits(window, "--peak")])
    return found or None


def limits(given: Any, option: str, open_ended: bool = False) -> list[Any]:
    if not isinstance(given, str):
        return [None if limit is None else float(limit) for limit in given]
    match = _RANGE.fullmatch(given)
    if match is None or not (match[2] or open_ended):
        raise EvosiftError(f"{option} takes two numbers as START:END, such as 8:12, not {given!r}.")
    return [float(match[1]), float(match[2]) if match[2] else None]


def evoked(given: Any) -> list[list[float]] | None:
    if isinstance(given, bool):
        return None if given else []
    items = [given] if isinstance(given, str) else given
    return [limits(item, "--evoked") for item in items if str(item).lower() != "none"]


def bands(given: Any, known: Mapping[str, list[float]]) -> dict[str, list[float]]:
    if isinstance(given, Mapping):
        return {str(name): limits(band, "--band") for name, band in given.items()}
    found = {}
    for text in names(given) or []:
        name, has_limits, band = (part.strip() for part in text.partition("="))
        if has_limits:
            found[name] = limits(band, "--band")
        elif _RANGE.fullmatch(text):
            low, high = limits(text, "--band")
            found[f"{low:g}to{high:g}Hz"] = [low, high]
        elif name.lower() != "none":
            check_choice("band", name.lower(), known)
            found[name.lower()] = known[name.lower()]
    return found


def pattern(given: str) -> str:
    """Drop the fixed folders of an absolute pattern, which a saved model should not give away."""
    if not PureWindowsPath(given).anchor:
        return given
    return re.sub(r"^[^{*]*[/\\]", "", given)


def file_named(given: Any) -> Path | None:
    """Return the file that a value names, if it is meant as one and not as a list."""
    if not isinstance(given, str | os.PathLike):
        return None
    path = Path(given).expanduser()
    looks_like_one = re.search(r"\.[A-Za-z]{3,4}$|^[^,]*[/\\][^,]*$", str(given))
    return path if looks_like_one or path.is_file() else None


def channel_names(given: Any) -> list[str] | None:
    from evosift.eeg.channel_files import read_channel_names

    found = read_channel_names(path) if (path := file_named(given)) else names(given)
    folded = [name.upper() for name in found or []]
    if repeated := next((name for name in folded if folded.count(name) > 1), None):
        raise EvosiftError(f"The channel names have {repeated} twice. Give each channel its own.")
    return found


def unit(given: str) -> str:
    from evosift.eeg.units import VOLTS, unit_named

    found = unit_named(given) or given
    check_choice("unit", found, VOLTS)
    return found
