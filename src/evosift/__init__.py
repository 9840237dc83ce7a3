"""Evolve small neural networks on a table or EEG recordings, and say what can be believed."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `evosift --help` does not wait for the scientific stack.
_HOME_OF = {
    "EvolvedClassifier": "estimators.evolved",
    "EvolvedRegressor": "estimators.evolved",
    "EvolvedSearchCV": "estimators.search_cv",
    "EvolvedSelector": "estimators.selector",
    "plot_allele_frequencies": "report.plots.history",
    "plot_fitness": "report.plots.history",
    "NetClassifier": "estimators.nets",
    "NetRegressor": "estimators.nets",
    "Result": "api",
    "load": "api",
    "study": "api",
    "reproduce": "api",
    "explain": "estimators.explaining",
    "importance": "estimators.explaining",
    "prune": "estimators.explaining",
    "EvosiftError": "errors",
    "EvosiftWarning": "errors",
    "scalp_map": "report.plots.scalp",
}

__all__ = sorted([*_HOME_OF, "eeg", "plots"])


def __getattr__(name: str) -> Any:
    if name in ("eeg", "plots"):
        return import_module(f"evosift.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("evosift")
    if name in _HOME_OF:
        return getattr(import_module(f"evosift.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module 'evosift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
