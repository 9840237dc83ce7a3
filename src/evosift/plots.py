"""The figures of a report. Each takes a ``Result``, and ``ax=`` to draw into your own figure."""

from evosift.report.plots.associated import values, volcano
from evosift.report.plots.evolution import allele_frequencies, fitness, selection
from evosift.report.plots.inputs import agreement, effect, importance, scalp, selection_frequency
from evosift.report.plots.performance import (
    calibration,
    confusion,
    predictions,
    residuals,
    roc,
    scores,
    subjects,
)
from evosift.report.plots.retrained import retraining, retraining_by_measure, size_curve

__all__ = [
    "agreement",
    "allele_frequencies",
    "calibration",
    "confusion",
    "effect",
    "fitness",
    "importance",
    "predictions",
    "residuals",
    "retraining",
    "retraining_by_measure",
    "roc",
    "scalp",
    "scores",
    "selection",
    "selection_frequency",
    "size_curve",
    "subjects",
    "values",
    "volcano",
]
