"""Units of voltage, as files spell them and as the size of a signal suggests."""

import re

import numpy as np

VOLTS = {"V": 1.0, "mV": 1e-3, "uV": 1e-6, "nV": 1e-9}
LARGEST_SPREAD = {"V": 5e-4, "mV": 0.2, "uV": np.inf}
"""Scalp EEG deviates by 5 to 100 µV within a second. Doubt goes to µV, by far the commonest."""

# Headers are meant to be ASCII, so µ arrives in every encoding, or as a question mark.
_PREFIXES = {"V": "", "mV": "m|milli", "uV": r"u|mc|micro|\?|[^\x00-\x7f]+", "nV": "n|nano"}


def unit_named(spelling: str) -> str | None:
    """Return the key in `VOLTS`, or None if this is no unit of voltage."""
    bare = re.sub(r"[\x00 \[\]()_-]", "", spelling).lower()
    units = (u for u, prefix in _PREFIXES.items() if re.fullmatch(f"({prefix})v(olts?)?", bare))
    return next(units, None)


def volts_in(spelling: str) -> float | None:
    return VOLTS.get(unit_named(spelling) or "")


def likeliest_unit(values: np.ndarray, rate: float) -> str | None:
    """Return the unit that makes ``values`` (..., samples) most like EEG in size, if any vary."""
    length = max(1, min(round(rate), values.shape[-1]))
    whole = values[..., : values.shape[-1] // length * length]
    spreads = whole.reshape(*values.shape[:-1], -1, length).std(axis=-1)
    if not (spreads > 0).any():
        return None
    spread = np.median(spreads[spreads > 0])
    return next(unit for unit, largest in LARGEST_SPREAD.items() if spread <= largest)
