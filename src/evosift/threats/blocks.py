"""Block features, such as a recording's covariance, where they would give the outcome away."""

import numpy as np
import pandas as pd

from evosift.eeg.columns import BLOCK_FAMILIES, parse_columns
from evosift.errors import counted
from evosift.tables.dataset import Dataset, is_constant_within
from evosift.tables.provenance import BLOCK_COLUMN, read_provenance
from evosift.tables.splits import Split


def numbered(frame: pd.DataFrame, *names: str) -> np.ndarray:
    """Number the rows by subject, recording and these columns, as far as the table has them."""
    present = [name for name in ("subject", "recording", *names) if name in frame]
    if not present:
        return np.arange(len(frame))
    return frame.groupby(present, dropna=False, sort=False, observed=True).ngroup().to_numpy()


def blank_unfit_blocks(frame: pd.DataFrame, data: Dataset, split: Split) -> list[str]:
    """Make the block features constant if this study cannot use them, and return a note."""
    recipe = read_provenance(frame).recipe or {}
    if not recipe.get("families"):
        return []
    families = parse_columns(data.schema.names)["family"].reindex(data.schema.names)
    inputs = families.isin(BLOCK_FAMILIES).to_numpy()
    if not inputs.any() or not (reason := _fault(frame, data, split, recipe.get("locked", False))):
        return []
    data.values[:, inputs] = 0
    return [
        f"Not used: {counted(int(inputs.sum()), 'input')} measured over blocks of rows, such as "
        f"covariance, because {reason}. To use them, make the table with a --block as short as "
        "one row."
    ]


def _fault(frame: pd.DataFrame, data: Dataset, split: Split, is_locked: bool) -> str | None:
    blocks, recordings = numbered(frame, BLOCK_COLUMN), numbered(frame)
    if not is_constant_within(data.truth, blocks):
        return "a block spans several outcomes"
    if any(np.isin(blocks[fold.test], blocks[fold.train]).any() for fold in split.folds):
        return "a block has rows on both sides of a split"
    # Pooling trials by their event reads the answer, and even their count shows in the estimate.
    if (
        is_locked
        and np.bincount(blocks).max() > 1
        and not is_constant_within(data.truth, recordings)
    ):
        return "trials were gathered into blocks by their outcome"
    return None
