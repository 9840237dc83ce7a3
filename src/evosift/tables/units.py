"""Recordings, sessions or visits: the units that a subject's rows fall into."""

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError, counted


def unit_numbers(frame: pd.DataFrame, unit: str, subjects: np.ndarray | None) -> np.ndarray:
    """Number the units. Two subjects' "session 1" are different units."""
    numbers = pd.factorize(frame[unit])[0]
    if missing := int((numbers < 0).sum()):
        raise EvosiftError(
            f"The unit column {unit!r} is empty in {counted(missing, 'row')}. Fill it in."
        )
    if subjects is None:
        return numbers
    return pd.factorize(pd.factorize(subjects)[0] * (numbers.max() + 1) + numbers)[0]
