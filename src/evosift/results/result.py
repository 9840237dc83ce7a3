"""What a study found, as plain data."""

from dataclasses import dataclass, field

import pandas as pd

from evosift.evidence.records import Association, Cluster, Score, ShortList, Summary
from evosift.nets.model import Model
from evosift.results.predictor import Predictor


@dataclass(frozen=True, eq=False, repr=False)
class ResultData:
    """``summary`` is ``results.json``, and each of ``tables`` is a CSV file of the same name."""

    summary: Summary
    tables: dict[str, pd.DataFrame]
    predictor: Predictor
    fold_models: list[Model] = field(default_factory=list)
    """The model of each outer fold, which made that fold's held-out predictions."""
    settings_toml: str = ""
    """The text of the settings file that repeats the study."""
    short_predictor: Predictor | None = None
    """The model of the short list. A run of format 1 has none."""

    @property
    def score(self) -> Score:
        """The held-out headline, with its interval."""
        return self.summary["score"]

    @property
    def selected(self) -> list[str]:
        """The inputs that the saved model uses."""
        return self.summary["selected"]

    @property
    def association(self) -> Association | None:
        """The test that any input goes with the outcome, and those that do."""
        return self.summary["association"]

    @property
    def short_list(self) -> ShortList | None:
        """The few inputs that predict best, with the held-out score of choosing so few."""
        return self.summary["short_list"]

    @property
    def confirmed(self) -> list[Cluster] | None:
        """The clusters of inputs that are shown to help on held-out groups. None if not tested."""
        return self.summary["confirmed"]

    @property
    def rankings(self) -> dict[str, list[str]]:
        """For each measure, every input's name, best first."""
        return self.summary["rankings"]

    @property
    def model_(self) -> Model:
        """The saved model, under the name that fitted estimators give theirs."""
        return self.predictor.model
