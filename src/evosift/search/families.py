"""Families of EEG features, such as band power or covariance, which are each tried alone."""

import numpy as np

from evosift.eeg.columns import parse_columns


def find_families(names: list[str]) -> list[np.ndarray]:
    """Return a mask for each family, or nothing unless there are several."""
    kinds = parse_columns(names)["family"].astype(str).reindex(names, fill_value="")
    families = [(kinds == kind).to_numpy() for kind in kinds[kinds != ""].unique()]
    return families if len(families) > 1 else []
