"""From EEG recordings to a table, and from a table's column names back to the scalp."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evosift.eeg.columns import parse_columns
    from evosift.eeg.simulate import simulate_study
    from evosift.eeg.sources import is_recording
    from evosift.eeg.table import features, replay

# Names load on first use: most tables have nothing to do with EEG.
_HOME_OF = {
    "features": "table",
    "is_recording": "sources",
    "parse_columns": "columns",
    "replay": "table",
    "simulate_study": "simulate",
}

__all__ = ["features", "is_recording", "parse_columns", "replay", "simulate_study"]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
