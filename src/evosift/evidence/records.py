"""What a study finds, as typed records. Together they are ``results.json``."""

from typing import Any, Literal, NotRequired, TypedDict

import pandas as pd

from evosift.threats.finding import Threat

LEVEL = 0.05
"""Of every test in a study."""

type Tables = dict[str, pd.DataFrame]


class Difference(TypedDict):
    """How much better one model is than another on the same rows."""

    value: float
    interval: list[float]
    above_zero: bool


class Score(TypedDict):
    """A held-out score with its 95% interval."""

    metric: str
    value: float
    interval: list[float]
    chance: float
    better_than_chance: bool
    unit: NotRequired[str]
    lead: NotRequired[Difference]
    """For a baseline, how far our model is ahead of it."""
    rmse: NotRequired[float]
    mae: NotRequired[float]
    accuracy: NotRequired[float]
    balanced_accuracy: NotRequired[float]
    sensitivity: NotRequired[float]
    specificity: NotRequired[float]
    log_loss: NotRequired[float]


class KnownPredictors(TypedDict):
    """What the other inputs add to those of ``--baseline``."""

    inputs: list[str]
    alone: Score
    without: Score
    added: Difference


class PermutationTest(TypedDict):
    """The scores of the whole procedure on shuffled outcomes."""

    permutations: int
    p_value: float
    decisive: bool
    scores: list[float]


class Prediction(TypedDict):
    """Can the outcome be predicted?"""

    score: Score
    other_scores: dict[str, Score]
    baselines: dict[str, Score]
    baseline: KnownPredictors | None
    permutation_test: PermutationTest | None


class Sites(TypedDict):
    """The score at a site that was not learnt from, within sites, and by the site alone."""

    count: int
    new_site: Score
    within: Score
    alone: Score


class Associated(TypedDict):
    """An input that goes with the outcome by itself. Its effect is a rank correlation."""

    input: str
    effect: float
    interval: list[float]
    direction: str
    p_adjusted: float
    q: float


class Association(TypedDict):
    """``p`` tests that no input goes with the outcome, and ``inputs`` are those with q ≤ 0.05."""

    p: float
    inputs: list[Associated]
    tested: int
    family_wise: int
    exact: bool


class Listed(TypedDict):
    """An input on the short list, and the share of the outer folds that chose it or a stand-in."""

    input: str
    chosen: float
    chosen_or_stand_in: float
    stand_ins: list[str]


class ShortList(TypedDict):
    """``cost`` is how far the full model is ahead, and ``start`` is the score before evolution."""

    inputs: list[str]
    score: Score
    cost: Difference
    start: Score | None
    details: list[Listed]


class Cluster(TypedDict):
    """Inputs that are confirmed together."""

    inputs: list[str]
    size: int
    p_adjusted: float


class Stability(TypedDict):
    """How alike the short lists of separate searches are."""

    value: float | None
    searches: int


class Inputs(TypedDict):
    """Which inputs carry it? Without ``rank_inputs`` there are only the first two entries."""

    confirmed: list[Cluster] | None
    rankings: dict[str, list[str]]
    support: NotRequired[Literal["confirmed", "exploratory", "none"]]
    stability: NotRequired[Stability]
    eeg: NotRequired[dict[str, list[str]] | None]


class Work(TypedDict):
    """``candidates`` is for one search, and the counts are for the whole run."""

    strategy: str
    candidates: int
    searches: int
    searches_cut_short: int
    networks_trained: int
    best_params: dict[str, Any]
    members: NotRequired[dict[str, int]]
    """How many of the saved model's networks were fitted by each method."""


class Data(TypedDict):
    """The table as the study read it."""

    target: str
    task: str
    classes: list[Any]
    class_counts: list[int]
    positive: Any
    threshold: Any
    rows: int
    inputs: int
    groups: int
    group: str | None
    unit: str | None
    order: str | None
    site: str | None
    normalised_within: str | None


class Summary(Prediction, Inputs):
    """Every record of a study."""

    format_version: int
    threats: list[Threat]
    sites: Sites | None
    association: Association | None
    short_list: ShortList | None
    """These two are None only in a run of format 1."""
    selected: list[str]
    search: Work
    data: Data
    split: dict[str, Any]
    notes: list[str]
    warnings: list[str]
    settings: dict[str, Any]
    versions: dict[str, str]
    seconds: float
    fingerprint: dict[str, str]
    paper: NotRequired[dict[str, Any]]
    """What a paper's own procedure gave, in a reproduction."""
