"""Column roles and the feature recipe that travel with a table.

They sit as JSON in a column of their own, the same in every row. That survives any file format,
filtering, stacking and a trip through a spreadsheet, which a side file or metadata would not.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from evosift.errors import EvosiftError

PROVENANCE_COLUMN = "evosift_provenance"
MEASURE_PREFIX = "recording_"
BLOCK_COLUMN = "recording_block"
"""Within a recording, rows with one number here share the values of their block features."""


@dataclass(frozen=True)
class Provenance:
    """What the maker of a table knows about it."""

    group: str | None = None
    unit: str | None = None
    bookkeeping: list[str] = field(default_factory=list)
    """Columns that are inputs only on request."""
    recipe: dict[str, Any] | None = None
    """How to compute the same inputs from new recordings."""
    threats: list[dict[str, Any]] = field(default_factory=list)
    """Reasons that a study may mislead: each a ``kind``, ``columns`` and ``message``.

    They reach saved results, so no message holds a path or a person's label.
    """
    measures: list[str] = field(default_factory=list)
    """The bookkeeping that tells how each row's recording was made."""

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the table with this provenance as its last column."""
        text = json.dumps(asdict(self), separators=(",", ":"))
        column = pd.Series(text, index=frame.index, dtype="category", name=PROVENANCE_COLUMN)
        return pd.concat([frame, column], axis=1)


def read_provenance(frame: pd.DataFrame) -> Provenance:
    """Return the table's provenance, which is empty for a table from elsewhere."""
    if PROVENANCE_COLUMN not in frame:
        return Provenance()
    try:
        found = [Provenance(**json.loads(t)) for t in frame[PROVENANCE_COLUMN].dropna().unique()]
    except (TypeError, ValueError) as error:
        raise EvosiftError(
            f"Column {PROVENANCE_COLUMN!r} has been altered. Make the table again, or delete "
            "that column and give the roles with --group and --ignore."
        ) from error
    if not found:
        return Provenance()
    if any(_method(other) != _method(found[0]) for other in found):
        raise EvosiftError(
            "This table stacks rows made with different recipes, so its inputs are not "
            "comparable. Make it from all the recordings in one `evosift eeg features` command."
        )
    bookkeeping = list(dict.fromkeys(name for other in found for name in other.bookkeeping))
    threats = {json.dumps(t, sort_keys=True): t for other in found for t in other.threats}
    measures = list(dict.fromkeys(name for other in found for name in other.measures))
    first = replace(found[0], recipe=_with_all_seen(found), measures=measures)
    return replace(first, bookkeeping=bookkeeping, threats=list(threats.values()))


def _method(provenance: Provenance) -> dict[str, Any] | None:
    """Return the recipe without what it says of the table's own recordings."""
    return provenance.recipe and provenance.recipe | {"seen": None}


def _with_all_seen(found: list[Provenance]) -> dict[str, Any] | None:
    """Widen the ranges of the recordings' measures, and join their lists of names."""
    seen: dict[str, list[Any]] = {}
    for other in found:
        for name, values in (other.recipe or {}).get("seen", {}).items():
            both = sorted({*seen.get(name, []), *values})
            seen[name] = both if isinstance(both[0], str) else [both[0], both[-1]]
    return (found[0].recipe or {}) | {"seen": seen} if seen else found[0].recipe
