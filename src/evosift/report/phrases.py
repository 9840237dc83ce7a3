"""The numbers and names that the terminal, the figures and the page all spell alike."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from evosift.errors import listing
from evosift.evidence.records import Summary
from evosift.tables.names import named_like_subject

METRIC_NAMES = {"auc": "AUC", "r2": "R²"}
BASELINE_NAMES = {
    "linear": "linear model",
    "lasso": "lasso",
    "boosting": "gradient boosting",
    "all_inputs": "all-input network",
}
MISSING = "–"


def is_known(value: float | None) -> bool:
    """Whether this is a number. JSON holds None where a table holds NaN."""
    return value is not None and math.isfinite(value)


def number(value: Any, sign: str = "") -> str:
    """Return a score with two decimals, or three where two would round it up to a perfect 1."""
    if not is_known(value):
        return "undefined"
    if abs(value) >= 1000:
        return f"{value:{sign}.1e}"
    return f"{min(value, 0.999):{sign}.3f}" if 0.995 <= value < 1 else f"{value:{sign}z.2f}"


def amount(value: Any) -> str:
    """Return a quantity of any size with three significant digits or more."""
    if not is_known(value):
        return MISSING
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:z.3g}"


def percent(share: Any) -> str:
    """Return "81%"."""
    return f"{share:.0%}" if is_known(share) else MISSING


def cell(value: Any, form: str = "") -> str:
    """Format a value, or show a dash for one that is missing."""
    return MISSING if pd.isna(value) else format(value, form)


def points(share: Any, sign: str = "") -> str:
    """Format a share as percentage points."""
    return cell(None if pd.isna(share) else 100 * share, f"{sign}.2f")


def p_value(p: Any) -> str:
    """Return "p = 0.012" or "p < 0.001"."""
    if not is_known(p):
        return MISSING
    return "p < 0.001" if p < 0.001 else f"p = {p:.2f}" if p >= 0.1 else f"p = {p:.3f}"


def span(score: Mapping[str, Any], sign: str = "") -> str:
    """Return "0.66 to 0.90", or nothing for a score without an interval."""
    ends = score.get("interval") or [None]
    if not all(map(is_known, [score["value"], *ends])):
        return ""
    return " to ".join(number(end, sign) for end in ends)


def with_interval(score: Mapping[str, Any], sign: str = "", label: str = "95% interval ") -> str:
    """Return "0.81 (95% interval 0.66 to 0.90)"."""
    ends = span(score, sign)
    return number(score["value"], sign) + (f" ({label}{ends})" if ends else "")


def printable(text: object) -> str:
    """Return users' text on one line, without characters that a terminal or SVG would act on."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def sentence_case(text: str) -> str:
    """Capitalise the first letter and leave the rest alone."""
    return text[:1].upper() + text[1:]


def joined(items: Iterable[str]) -> str:
    """Return "a, b and c"."""
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def cluster_name(inputs: list[str], limit: int = 4) -> str:
    """Name an input, or inputs that are too alike to be told apart."""
    return inputs[0] if len(inputs) == 1 else f"[{listing(inputs, limit)}]"


def metric_name(summary: Summary) -> str:
    """Return "AUC" or "R²"."""
    return METRIC_NAMES.get(summary["score"]["metric"], summary["score"]["metric"])


def group_noun(summary: Summary) -> str:
    """Name what is held out whole. Only a column named like one is called a subject."""
    data = summary["data"]
    if data["group"]:
        return "subject" if named_like_subject(data["group"]) else "group"
    return "recording" if data["unit"] else "row"


def level_name(summary: Summary, unit: str) -> str:
    """Name a level of scoring, such as "by recording"."""
    noun = group_noun(summary)
    names = {"group": f"by {noun}", "unit": "by recording", "within_group": f"within {noun}"}
    return names.get(unit, "by row")


def unseen(summary: Summary) -> str:
    """Name what the score speaks of, such as "new subjects"."""
    if summary["split"]["kind"] == "forward":
        return "later times"
    return f"new {group_noun(summary)}s"


def support(summary: Summary) -> str:
    """Return "confirmed", "exploratory" or "none"."""
    return summary.get("support") or (
        "exploratory" if summary["score"]["better_than_chance"] else "none"
    )
