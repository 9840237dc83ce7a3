"""Warnings about data that would make a score look better than it is."""

import numpy as np
import pandas as pd

from evosift.errors import counted
from evosift.tables.roles import Roles
from evosift.tables.scan import repeated_rows


def find_hazards(frame: pd.DataFrame, roles: Roles) -> list[str]:
    """Return a sentence for each thing that the user should know before the search starts."""
    repeats = int(np.sum(repeated_rows(frame, [*roles.inputs, roles.target])))
    return [f"The table has {counted(repeats, 'repeated row')}."] if repeats else []
