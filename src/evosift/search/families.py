"""Families of inputs, such as all of one EEG band, found from the inputs' names."""

import re

import numpy as np
import pandas as pd

from evosift.eeg.columns import parse_columns

_MOST_FAMILIES, _FEWEST_MEMBERS = 6, 4


def find_families(names: list[str]) -> list[np.ndarray]:
    """Return a mask for each family, or nothing if the names do not fall into a few families."""
    words = [re.findall(r"[^\W\d_]+", name.casefold()) or [""] for name in names]
    kinds_of_eeg = parse_columns(names)["family"].astype(str).reindex(names, fill_value="")
    for labels in (kinds_of_eeg, [each[-1] for each in words], [each[0] for each in words]):
        codes = pd.factorize(np.array(labels))[0]
        large = np.flatnonzero(np.bincount(codes) >= _FEWEST_MEMBERS)
        if 2 <= len(large) <= _MOST_FAMILIES and np.isin(codes, large).mean() >= 0.75:
            return [codes == code for code in large]
    return []
