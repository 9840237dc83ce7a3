"""Which few inputs are enough? The nested score of choosing them, and how steady the choice is."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from evosift.evidence.clusters import ALIKE, profiles, rows_to_compare
from evosift.evidence.nested import FoldResult
from evosift.evidence.prediction import every_level, headline, score_of
from evosift.evidence.records import Listed, ShortList, Tables
from evosift.evidence.scores import Estimate, difference
from evosift.nets.model import Model
from evosift.search import short_list as searched
from evosift.tables.dataset import Dataset

_MOST_STAND_INS = 5


def list_of(result: FoldResult) -> searched.ShortList:
    """Return the short list of one of a study's folds."""
    return cast(searched.ShortList, result.fit.short_list)


def short_list_evidence(
    data: Dataset, results: Sequence[FoldResult], final: FoldResult, seed: int
) -> tuple[ShortList, Tables]:
    """Name the list of the saved model, and score the lists that the outer folds made."""
    lists, folds = [list_of(each) for each in results], [each.fold for each in results]

    def predictions(models: Sequence[Model]) -> list[np.ndarray]:
        return [m.predict(data.values[fold.test]) for m, fold in zip(models, folds, strict=True)]

    def scored(models: Sequence[Model]) -> Estimate:
        return headline(data, folds, predictions(models))

    own, full = predictions([each.model for each in lists]), score_of(data, results)
    ours, starts = headline(data, folds, own), [each.start for each in lists if each.start]
    details = _details(data, list_of(final).order, np.array([e.model.support for e in lists]), seed)
    record = ShortList(
        inputs=[each["input"] for each in details],
        score=next(iter(every_level(data, folds, own).values())),
        cost=difference(full, ours),
        start=scored(starts).record() if len(starts) == len(lists) else None,
        details=details,
    )
    lengths = set.intersection(*({*each.shorter} for each in lists))
    curve = {k: scored([each.shorter[k] for each in lists]) for k in sorted(lengths)}
    curve[lists[0].cap] = ours
    if len(data.schema.inputs) > lists[0].cap:
        curve[len(data.schema.inputs)] = full
    rows = [(k, each.value, *each.interval) for k, each in curve.items()]
    table = pd.DataFrame(details).assign(stand_ins=[", ".join(d["stand_ins"]) for d in details])
    by_size = pd.DataFrame(rows, columns=["inputs", "value", "low", "high"])
    return record, {"short_list": table, "size_curve": by_size}


def _details(data: Dataset, order: np.ndarray, masks: np.ndarray, seed: int) -> list[Listed]:
    """A stand-in is an input off the list that shares half its variance with one that is on it."""
    vectors = profiles(data, rows_to_compare(data, np.random.default_rng(seed)))
    names, found = data.schema.names, []
    for at in order:
        likeness = np.abs(vectors @ vectors[at])
        likeness[order] = 0
        alike = np.argsort(-likeness, kind="stable")[: (likeness >= ALIKE).sum()]
        found.append(
            Listed(
                input=names[at],
                chosen=masks[:, at].mean(),
                chosen_or_stand_in=masks[:, [at, *alike]].any(axis=1).mean(),
                stand_ins=[names[other] for other in alike[:_MOST_STAND_INS]],
            )
        )
    return sorted(found, key=lambda each: -each["chosen_or_stand_in"])
