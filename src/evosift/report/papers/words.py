"""A reproduction's answer in plain sentences, and its numbers as text."""

from typing import Any

import pandas as pd

from evosift.errors import listing
from evosift.report.words import METRIC_NAMES, with_interval

_UNITS = {"row": "row", "group": "subject"}


def cell(value: Any, form: str = "") -> str:
    """Format a value, or show a dash for one that is missing."""
    return "–" if pd.isna(value) else format(value, form)


def points(share: Any, sign: str = "") -> str:
    """Format a share as percentage points."""
    return cell(None if pd.isna(share) else 100 * share, f"{sign}.2f")


def answer(summary: dict[str, Any]) -> list[str]:
    """Return what the paper's procedure gives, and then the leak-free score."""
    own = _hill(summary) if summary["paper"] == "hill" else _zheng(summary)
    leak_free = summary["leak_free"]
    head, by_row = leak_free["score"], leak_free["other_scores"].get("row")
    scores = ", and ".join(
        f"{with_interval(score)} by {_UNITS[score['unit']]}"
        for score in filter(None, [head, by_row])
    )
    verdict = "better than chance" if head["better_than_chance"] else "not shown to beat chance"
    name = METRIC_NAMES[head["metric"]]
    return [*own, f"Leak-free, by the nested study of `evosift run`: {name} {scores}; {verdict}."]


def _hill(summary: dict[str, Any]) -> list[str]:
    return [
        f"Hill's procedure picks {summary['chosen']}, with test accuracy {summary['accuracy']:.2%} "
        f"and AUC {summary['auc']:.2f}. It picks by that same test, which holds only "
        f"{summary['split']['test']['groups']:,} groups, so these are optimistic and unsure.",
        f"Always naming the commonest training class scores {summary['majority_accuracy']:.2%}.",
    ]


def _zheng(summary: dict[str, Any]) -> list[str]:
    final, baseline = summary["final"], summary["baseline"]
    return [
        f"Zheng's procedure selects {listing(summary['selected'], 14)}.",
        f"The best of its folds has R² {cell(final['best_fold_r2'], '.3f')}, which is optimistic. "
        f"On the test rows that network has {cell(final['test_r2'], '.3f')}, and the 10-unit "
        f"baseline {cell(baseline['test_r2'], '.3f')}.",
    ]
