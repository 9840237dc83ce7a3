"""What the report calls each measure of an input, and how it explains it."""

from typing import NamedTuple

import pandas as pd

from evosift.report.phrases import sentence_case


class Measure(NamedTuple):
    name: str
    meaning: str
    source: str = ""
    """A key of ``methods.REFERENCES``."""


MEASURES = {
    "consensus": Measure("consensus", "The measures' rankings combined."),
    "permutation": Measure(
        "permutation", "How much held-out loss rises when the input is shuffled.", "Breiman 2001"
    ),
    "shap": Measure(
        "Shapley", "The mean size of the input's share in a prediction.", "Lundberg and Lee 2017"
    ),
    "lime": Measure(
        "LIME",
        "The mean size of its coefficient in a linear model fitted around each row.",
        "Ribeiro et al. 2016",
    ),
    "sensitivity_mean": Measure("sensitivity mean", "The mean size of the output's slope in it."),
    "sensitivity_sd": Measure("sensitivity SD", "How much that slope varies between rows."),
    "magnitude": Measure(
        "magnitude", "Its share of the networks' absolute weights.", "Gedeon 1997"
    ),
    "olden": Measure(
        "Olden",
        "The signed sum of its weights' products on the way to the output, ranked by size.",
        "Olden et al. 2004",
    ),
    "weight_angle": Measure(
        "weight angle",
        "How unlike the other inputs' its weights are, which is not importance.",
        "Gedeon 1997",
    ),
    "input_angle": Measure(
        "input angle",
        "How unlike the other inputs its values are. It never sees the outcome.",
        "Gedeon 1997",
    ),
    "allele_frequency": Measure("allele frequency", "The share of candidates that carry it."),
    "ebm": Measure("EBM", "Its importance in an Explainable Boosting Machine.", "Nori et al. 2019"),
}


def measure_name(measure: str, capital: bool = True) -> str:
    """Return "Shapley" for "shap"."""
    name = MEASURES[measure].name if measure in MEASURES else measure.replace("_", " ")
    return sentence_case(name) if capital else name


def measures_in(importance: pd.DataFrame) -> list[str]:
    """Return the measures that have a score and a rank in the table, the most direct first."""
    return [name for name in MEASURES if {name, f"{name}_rank"} <= set(importance.columns)]
