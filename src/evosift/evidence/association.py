"""Which inputs go with the outcome, each by itself? It needs no model, and counts people."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from evosift.evidence.max_t import max_t, products
from evosift.evidence.rank_design import GAPS, NUMBER, Design, Parts, ranks
from evosift.evidence.records import LEVEL, Associated, Association, Tables
from evosift.metrics import pool_means
from evosift.tables.dataset import Dataset
from evosift.tables.splits import members_of, sample_of

MOST_PEOPLE = 20_000
"""A sample of so many is tested, which shows any rank correlation above 0.04."""
_LEADING, _MOST_DOTS = 6, 600


def association(data: Dataset, known: Sequence[int], seed: int) -> tuple[Association, Tables]:
    """Test every input but the ``known`` predictors, whose part is taken out first."""
    rng, task = np.random.default_rng(seed), data.task
    data = _sample(data, rng)
    outcome = task.as_numbers(data.truth) if task.classes else ranks(data.truth[:, None])
    design = Design.of(data, outcome, known)
    x, about = design.inputs(data, np.setdiff1d(np.arange(len(data.schema.inputs)), known))
    y = design.split(outcome)
    about = about.assign(**_effects(design, x, y))
    is_gaps = (about["level"] == GAPS) & ~data.schema.is_category[about["input"]]
    about["test"] = pd.factorize(2 * about["input"] + is_gaps)[0]
    y, overall, about["p"], about["p_adjusted"] = y.orthonormal(), 1.0, 1.0, 1.0
    if y.between.shape[1]:  # else the sites or the known predictors leave nothing to explain
        x, tests = _orthonormal_tests(x, about["test"].to_numpy())
        overall, p, p_adjusted = max_t(design, x, y, tests, rng)
        about["p"], about["p_adjusted"] = p[about["test"]], p_adjusted[about["test"]]
    by_test = about.drop_duplicates("test")
    about["q"] = stats.false_discovery_control(by_test["p"])[about["test"]]
    best = about.iloc[np.lexsort((-about["effect"].abs(), about["p"], about["p_adjusted"]))]
    best = best.drop_duplicates("input")
    table = best[["effect", "low", "high", "p", "p_adjusted", "q"]].reset_index(drop=True)
    table.insert(0, "input", np.array(data.schema.names, object)[best["input"]])
    table.insert(4, "direction", [_direction(data, row) for row in best.itertuples()])
    found = [
        Associated(
            input=row.input,
            effect=row.effect,
            interval=[row.low, row.high],
            direction=row.direction,
            p_adjusted=row.p_adjusted,
            q=row.q,
        )
        for row in table[table["q"] <= LEVEL].itertuples()
    ]
    record = Association(
        p=overall,
        inputs=found,
        tested=len(table),
        family_wise=int((table["p_adjusted"] <= LEVEL).sum()),
        exact=design.known is None and design.carry_over is None,
    )
    values = _own_values(data, design, best["input"].to_numpy()[:_LEADING], rng)
    return record, {"association": table, "association_values": values}


def _sample(data: Dataset, rng: np.random.Generator) -> Dataset:
    groups, most = np.unique(data.groups), max(MOST_PEOPLE // data.task.n_outputs, 1000)
    rows = np.flatnonzero(np.isin(data.groups, groups[sample_of(len(groups), most, rng)]))
    if data.order is not None:
        return data.take(rows[np.argsort(data.order[rows], kind="stable")])
    return data if len(rows) == len(data) else data.take(rows)


def _effects(design: Design, x: Parts, y: Parts) -> dict[str, np.ndarray]:
    """Return each column's rank correlation with its most telling output, and Fisher's interval."""
    product, spread = products(design, x, y)
    lengths = np.outer(y.lengths, x.lengths)
    lengths[lengths < 1e-9] = np.inf
    output = np.abs(product / lengths).argmax(axis=0)
    effect, error = ((each / lengths)[output, range(len(output))] for each in (product, spread))
    people = max(len(design.site), 4)
    # The factor 1.06 is for ranks (Fieller et al. 1957).
    margin = 1.96 * error * np.sqrt(1.06 * (people - 1) / (people - 3))
    centre = np.arctanh(np.clip(effect, -1 + 1e-9, 1 - 1e-9))
    low, high = np.tanh(centre - margin), np.tanh(centre + margin)
    return {"effect": np.tanh(centre), "low": low, "high": high, "output": output}


def _orthonormal_tests(x: Parts, tests: np.ndarray) -> tuple[Parts, np.ndarray]:
    """Replace each category's levels by as many uncorrelated columns as they are worth."""
    kept = np.ones(len(tests), bool)
    for columns in (each for each in members_of(tests) if len(each) > 1):
        basis = x.take(columns).orthonormal()
        count = basis.between.shape[1]
        x.between[:, columns[:count]], x.within[:, columns[:count]] = basis
        kept[columns[max(count, 1) :]] = False
    return (x, tests) if kept.all() else (x.take(np.flatnonzero(kept)), tests[kept])


def _direction(data: Dataset, row: tuple) -> str:
    at, level, effect, output = (getattr(row, n) for n in ("input", "level", "effect", "output"))
    classes, more = data.task.classes, "more" if effect > 0 else "less"
    if not effect:
        return ""
    where = f"with higher {data.task.name}"
    if classes:
        label = classes[output + (len(classes) == 2)]
        where = f"in {label}" if isinstance(label, str) else f"where {data.task.name} is {label}"
    if level == NUMBER:
        return f"{'higher' if effect > 0 else 'lower'} {where}"
    if level == GAPS:
        return f"{more} often missing {where}"
    name = data.schema.inputs[at].levels[level] if level >= 0 else "a rare level"
    return f"{name} is {more} common {where}"


def _own_values(
    data: Dataset, design: Design, inputs: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Return people's mean values of some inputs, for each outcome that they have."""
    first, people = np.unique(design.block, return_index=True)[1], len(design.site)
    chosen = sample_of(people, max(1, _MOST_DOTS * people // len(first)), rng)
    shown = np.flatnonzero(np.isin(design.person, chosen))[:_MOST_DOTS]
    tables = []
    for at in inputs:
        column, values = data.schema.inputs[at], data.values[:, at]
        known = ~np.isnan(values)
        sums = pool_means(np.c_[np.nan_to_num(values), known], design.block, data.weights)
        means, levels = sums[:, 0] / np.where(sums[:, 1], sums[:, 1], np.nan), ""
        if column.kind == "category":
            names = np.array([*column.levels, ""], object)
            codes = np.where(values[first] >= 0, values[first], -1).astype(int)
            means, levels = means * np.nan, names[codes]
        own = {"observed": data.task.labels(data.truth[first]), "value": means, "level": levels}
        table = pd.DataFrame({"input": column.name, "number": data.groups[first] + 1, **own})
        tables.append(table.iloc[shown])
    return pd.concat(tables)
