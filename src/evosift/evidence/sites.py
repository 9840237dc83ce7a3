"""Does the score hold at a new site and within sites, or does the model recognise sites?"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evosift.config import StudyConfig
from evosift.evidence.held_out import HeldOut
from evosift.evidence.nested import FoldResult, Runner
from evosift.evidence.records import Score, Sites, Tables
from evosift.evidence.scores import estimate
from evosift.evidence.shuffling import site_numbers
from evosift.tables.dataset import Dataset
from evosift.tables.splits import Fold, given_folds, keep_apart
from evosift.threats.finding import Threat

_MOST_SITES = 10
"""Each costs a search. More are held out several at a time."""
_FEWEST_GROUPS = 5
"""A smaller site has no score of its own, and its outcomes would be those of a few people."""


def site_folds(data: Dataset) -> list[Fold]:
    """Hold out each site in turn. People who were seen at several are not learnt from."""
    site = site_numbers(data)
    by_size = np.argsort(np.argsort(-np.bincount(site), kind="stable"))
    return keep_apart(given_folds(by_size[site] % _MOST_SITES), data.groups)


def site_evidence(
    config: StudyConfig, data: Dataset, results: Sequence[FoldResult], runner: Runner
) -> tuple[Sites, Tables]:
    """Score each site by a model of the others, the study's models within sites, and the site."""
    assert data.sites is not None
    site, folds, own = site_numbers(data), site_folds(data), [each.fold for each in results]
    elsewhere = [each.predicted for each in runner.cross_validate("site", config, data, folds)]
    new = HeldOut.of(data, folds, elsewhere).at_headline_level(data)
    known = HeldOut.of(data, own, [each.predicted for each in results]).at_headline_level(data)
    alone = HeldOut.of(data, own, [_by_site_alone(data, site, fold) for fold in own])
    record = Sites(
        count=int(site.max()) + 1,
        new_site=estimate(new).record(),
        within=estimate(known.within(site, evenly=False)).record(),
        alone=estimate(alone.at_headline_level(data)).record(),
    )
    rows = []
    for number, name in enumerate(pd.unique(data.sites)):
        there = new.take(site[new.rows] == number)
        if (count := len(np.unique(there.groups))) >= _FEWEST_GROUPS:
            found = estimate(there)
            rows.append((name, count, found.value, *found.interval))
    table = pd.DataFrame(rows, columns=["site", "groups", "value", "low", "high"])
    return record, {"sites": table} if rows else {}


def site_threats(name: str, sites: Sites, score: Score) -> Iterator[Threat]:
    """Yield a threat if most of the skill vanishes within sites, or at a new one."""
    skill = score["value"] - score["chance"]
    places = {
        "within sites": sites["within"],
        "at a site that was not learnt from": sites["new_site"],
    }
    lost = [at for at, s in places.items() if not s["value"] - s["chance"] >= skill / 2]
    if lost and score["better_than_chance"]:
        message = (
            f"Most of the skill vanishes {', and '.join(lost)}. The model may be recognising "
            f"{name!r}, so quote the scores by site."
        )
        yield Threat(kind="site", columns=[name], message=message)


def _by_site_alone(data: Dataset, site: np.ndarray, fold: Fold) -> np.ndarray:
    def usual_at(number: int) -> np.ndarray:
        rows = fold.train[site[fold.train] == number]
        rows = rows if len(rows) else fold.train
        return data.task.constant(data.truth[rows], data.weights[rows])

    numbers, of_row = np.unique(site[fold.test], return_inverse=True)
    return np.array([usual_at(number) for number in numbers])[of_row]
