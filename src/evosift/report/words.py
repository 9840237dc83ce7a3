"""A study's answer in plain sentences, for the terminal, the notebook and the report."""

from typing import Any

from evosift.errors import counted, listing

METRIC_NAMES = {"auc": "AUC", "r2": "R²"}
BASELINE_NAMES = {
    "linear": "linear model",
    "boosting": "gradient boosting",
    "all_inputs": "all-input network",
}


def with_interval(score: dict[str, Any], sign: str = "") -> str:
    """Return "0.81 (95% interval 0.66 to 0.90)"."""
    if score["value"] is None:
        return "undefined"
    low, high = score["interval"]
    return f"{score['value']:{sign}.2f} (95% interval {low:{sign}.2f} to {high:{sign}.2f})"


def answer(summary: dict[str, Any]) -> list[str]:
    """Return the whole answer, a line at a time."""
    score, data = summary["score"], summary["data"]
    verdict = "Better than chance" if score["better_than_chance"] else "Not shown to beat chance"
    others = [f"{BASELINE_NAMES[n]} {b['value']:.2f}" for n, b in summary["baselines"].items()]
    selected = summary["selected"]
    return [
        f"{verdict}: held-out {METRIC_NAMES[score['metric']]} {with_interval(score)}.",
        f"On the same folds: chance {score['chance']:.2f}, {', '.join(others)}.",
        f"The model uses {len(selected):,} of {counted(data['inputs'], 'input')}: {listing(selected)}.",
    ]
