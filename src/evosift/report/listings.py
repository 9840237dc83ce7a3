"""A result's tables as the page shows them: a bounded number of rows, with every cell as text."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from evosift.errors import listing
from evosift.evidence.records import LEVEL
from evosift.report.measures import measure_name, measures_in
from evosift.report.phrases import (
    MISSING,
    amount,
    group_noun,
    level_name,
    metric_name,
    number,
    p_value,
    percent,
    sentence_case,
    span,
    support,
)
from evosift.report.plots.canvas import has_table
from evosift.report.plots.performance import compared_models
from evosift.results.result import ResultData

MOST_ROWS = 500
_TOP_OF_EACH_MEASURE, _UNCONFIRMED_SHOWN = 25, 5
_SIDE_METRICS = {
    "balanced_accuracy": ("Balanced accuracy", percent),
    "sensitivity": ("Sensitivity", percent),
    "specificity": ("Specificity", percent),
    "accuracy": ("Accuracy", percent),
    "rmse": ("Root mean square error", amount),
    "mae": ("Mean absolute error", amount),
}
_ENCODINGS = {
    "scaled": "standardised",
    "logged": "on a log scale",
    "ramp": "also in linear pieces",
    "level": "an indicator for each level",
    "missing": "with a flag for missing values",
}


class Cell(NamedTuple):
    text: str
    key: float | None = None
    """What it sorts by, where that is not its text."""
    look: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Listing:
    headings: list[str]
    rows: list[list[Cell]]
    texts: tuple[int, ...] = (0,)
    """The columns that hold words, not numbers."""
    total: int = 0
    """The rows of the whole table, if some may be left out."""
    rest: list[tuple[str, int]] = field(default_factory=list)
    """The names and ranks of those left out, so that a search still finds them."""


def listings(result: ResultData) -> dict[str, Listing]:
    """Return every table that the result allows, by name."""
    found = {"models": _models(result), "levels": _levels(result)}
    makers = {
        "groups": _groups,
        "sites": _sites,
        "association": _association,
        "short_list": _short_list,
        "clusters": _clusters,
        "importance": _importance,
        "columns": _columns,
        "electrodes": lambda result: _places(result.tables["electrodes"], "electrode"),
        "bands": lambda result: _places(result.tables["bands"], "band"),
    }
    return found | {name: make(result) for name, make in makers.items() if has_table(result, name)}


def _cells(*texts: str) -> list[Cell]:
    return [Cell(text or MISSING) for text in texts]


def _figure(value: Any, text: str) -> Cell:
    return Cell(MISSING) if pd.isna(value) else Cell(text, float(f"{value:.5g}"))


def _alike(column: pd.Series) -> Callable[[float], str]:
    """Return a format that gives a whole column the same decimals, so that it lines up."""
    largest = column.abs().max()
    if not 1e-4 < largest < 1e9:
        return amount
    return f"{{:z,.{max(0, 2 - math.floor(math.log10(largest)))}f}}".format


def _text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def _models(result: ResultData) -> Listing:
    rows = []
    for name, score in compared_models(result.summary).items():
        lead = score.get("lead")
        ahead = f"{number(lead['value'], '+')} ({span(lead, '+')})" if lead and span(lead) else ""
        rows.append(_cells(name, number(score["value"]), span(score), ahead))
    headings = ["Model", metric_name(result.summary), "95% interval", "Evolved model's lead"]
    return Listing(headings, rows)


def _levels(result: ResultData) -> Listing:
    summary = result.summary
    levels = [result.score, *summary["other_scores"].values()]
    rows = [
        _cells(metric_name(summary), *(number(score["value"]) for score in levels)),
        _cells("95% interval", *map(span, levels)),
    ]
    rows += [
        _cells(name, *(spell(score.get(key)) for score in levels))
        for key, (name, spell) in _SIDE_METRICS.items()
        if key in result.score
    ]
    names = [sentence_case(level_name(summary, score["unit"])) for score in levels]
    return Listing(["Evolved model", *names], rows)


def _groups(result: ResultData) -> Listing:
    table, data = result.tables["groups"], result.summary["data"]
    classes, binary = data["classes"], len(data["classes"]) == 2
    even = _alike(table.get("observed", table["loss"]))
    columns: dict[str, tuple[str, Any]] = {
        "rows": ("Rows", "{:,}".format),
        "observed": (f"Share of {data['positive']}", percent) if binary else ("Observed", even),
        "predicted": ("Probability", number) if binary else ("Predicted", even),
        "accuracy": ("Rows correct", percent),
        "loss": ("Log loss" if classes else "Squared error", _alike(table["loss"])),
    }
    if binary and result.score["unit"] == "group":
        columns["observed"] = ("Class", lambda share: str(classes[round(share)]))
    columns = {name: column for name, column in columns.items() if name in table}
    worst = table.sort_values("loss", ascending=False, kind="stable").head(MOST_ROWS)
    rows = [
        [
            Cell(f"#{row['number']}", row["number"]),
            *(_figure(row[c], spell(row[c])) for c, (_, spell) in columns.items()),
        ]
        for row in worst.to_dict("records")
    ]
    headings = [sentence_case(group_noun(result.summary)), *(name for name, _ in columns.values())]
    return Listing(headings, rows, total=len(table))


def _sites(result: ResultData) -> Listing:
    table = result.tables["sites"]
    rows = [
        _cells(
            str(row["site"]),
            f"{row['groups']:,}",
            number(row["value"]),
            span({"value": row["value"], "interval": [row["low"], row["high"]]}),
        )
        for row in table.head(MOST_ROWS).to_dict("records")
    ]
    people = sentence_case(group_noun(result.summary)) + "s"
    headings = ["Held-out site", people, metric_name(result.summary), "95% interval"]
    return Listing(headings, rows, total=len(table))


def _p(value: float) -> Cell:
    return Cell(p_value(value).removeprefix("p ").removeprefix("= "), value)


def _association(result: ResultData) -> Listing:
    table = result.tables["association"]
    rows = [
        [
            Cell(row.input),
            Cell("sure", 0, "yes")
            if row.p_adjusted <= LEVEL
            else Cell("likely", 1)
            if row.q <= LEVEL
            else Cell("not shown", 2, "no"),
            Cell(_text(row.direction) or MISSING, look="prose"),
            _figure(row.effect, number(row.effect)),
            Cell(f"{number(row.low)} to {number(row.high)}", row.low),
            _p(row.p_adjusted),
            _p(row.q),
        ]
        for row in table.head(MOST_ROWS).itertuples()
    ]
    headings = ["Input", "Differs", "Direction", "Effect", "95% interval", "Adjusted p", "q"]
    return Listing(headings, rows, (0, 1, 2), len(table))


def _short_list(result: ResultData) -> Listing:
    rows = [
        [
            *_cells(row.input, percent(row.chosen), percent(row.chosen_or_stand_in)),
            Cell(_text(row.stand_ins) or MISSING, look="prose"),
        ]
        for row in result.tables["short_list"].head(MOST_ROWS).itertuples()
    ]
    return Listing(["Input", "Chosen by folds", "It or a stand-in", "Stand-ins"], rows, (0, 3))


def _clusters(result: ResultData) -> Listing:
    table, inputs = result.tables["clusters"], result.tables["importance"]
    shown = table.head(min(MOST_ROWS, table["confirmed"].sum() + _UNCONFIRMED_SHOWN))
    members = inputs[inputs["cluster"].isin(shown["cluster"])].groupby("cluster")
    rows, even = [], _alike(shown["loss_rise"])
    for row in shown.itertuples():
        own = members.get_group(row.cluster)
        leader, direction = own["input"].iloc[0], _text(own["direction"].iloc[0])
        direction = f"{leader}: {direction}" if direction and len(own) > 1 else direction
        rows.append(
            [
                Cell(listing(own["input"], 12), look="strong" * row.confirmed),
                Cell("confirmed", look="yes")
                if row.confirmed
                else Cell("not confirmed", look="no"),
                _p(row.p_adjusted),
                _figure(row.loss_rise, even(row.loss_rise)),
                Cell(direction or MISSING, look="prose"),
            ]
        )
    headings = ["Input or cluster", "Test", "Adjusted p", "Rise in loss", "Effect in the model"]
    if support(result.summary) == "none":
        return Listing(headings[:-1], [row[:-1] for row in rows], (0, 1))
    return Listing(headings, rows, (0, 1, 4))


def _importance(result: ResultData) -> Listing:
    table = result.tables["importance"]
    measures = measures_in(table)
    leads_any = table[[f"{name}_rank" for name in measures]].min(axis=1) <= _TOP_OF_EACH_MEASURE
    wanted = leads_any.astype(int) * 2 + (table["selected"] | table["confirmed"])
    shown = table.index.isin(wanted.sort_values(ascending=False, kind="stable").index[:MOST_ROWS])
    rows = [
        [
            Cell(row["input"]),
            _standing(row),
            Cell(f"{row['consensus_rank']:,}", row["consensus_rank"], "strong"),
            _figure(row["selection_frequency"], percent(row["selection_frequency"])),
            *(_rank(row[f"{name}_rank"], row[name], len(table)) for name in measures),
        ]
        for row in table[shown].to_dict("records")
    ]
    headings = ["Input", "Status", "Consensus", "On short lists", *map(measure_name, measures)]
    rest = [
        *zip(*(table.loc[~shown, c].tolist() for c in ("input", "consensus_rank")), strict=True)
    ]
    return Listing(headings, rows, (0, 1), len(table), rest)


def _standing(row: dict[str, Any]) -> Cell:
    if row["confirmed"]:
        return Cell("confirmed", 0, "yes")
    return Cell("selected", 1) if row["selected"] else Cell(MISSING, 2)


def _rank(rank: float, score: float, n_inputs: int) -> Cell:
    shades = {"first": min(3, n_inputs / 4), "near": min(10, n_inputs / 2)}
    look = next((name for name, last in shades.items() if rank <= max(last, 1)), "")
    return Cell(f"{rank:,g}", rank, look, amount(score))


def _columns(result: ResultData) -> Listing:
    table = result.tables["columns"]
    usual = table["role"].eq("input").astype(int) * (
        2 - (table["selected"] | (table["missing"] > 0))
    )
    shown = table.loc[usual.sort_values(kind="stable").index[:MOST_ROWS]].sort_index()
    rows = [
        [
            Cell(row.column),
            Cell("input, selected" if row.selected else row.role),
            Cell(_text(row.kind) + f", {row.levels:,} levels" * bool(row.levels)),
            _figure(row.missing, f"{row.missing:,}") if row.role == "input" else Cell(""),
            Cell(_treatment(row.role, _text(row.detail)), look="prose"),
        ]
        for row in shown.itertuples()
    ]
    headings = ["Column", "Role", "Kind", "Missing", "Treatment"]
    return Listing(headings, rows, (0, 1, 2, 4), len(table))


def _treatment(role: str, detail: str) -> str:
    steps: Iterable[str] = detail.split(", ") if role == "input" else [detail]
    return ", ".join(_ENCODINGS.get(step, step) for step in steps)


def _places(table: pd.DataFrame, name: str) -> Listing:
    even = _alike(table["score"])
    rows = [
        [Cell(_text(place)), _figure(rank, f"{rank:,}"), _figure(score, even(score))]
        for place, rank, score in table[[name, "rank", "score"]].head(MOST_ROWS).to_numpy(object)
    ]
    heading = "Electrode" if name == "electrode" else "Band or window"
    return Listing([heading, "Rank", "Summed Shapley size"], rows, total=len(table))
