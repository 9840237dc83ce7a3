"""The default study: a nested score beside its baselines, evidence on the inputs, and a model."""

import time
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from evosift.evidence.baselines import bytes_needed, fold_baselines, ignore_slow_convergence
from evosift.evidence.nested import Assignment, Searches
from evosift.evidence.scores import Score, difference
from evosift.evidence.shuffling import p_value, shuffle_outcomes
from evosift.nets.model import Model
from evosift.results.result import ResultData
from evosift.search.contracts import Evaluation
from evosift.search.evolution import Evolution
from evosift.search.plan import Plan
from evosift.studies import recording
from evosift.studies.input_evidence import InputEvidence
from evosift.studies.levels import Scoring
from evosift.studies.listener import Listener
from evosift.studies.outer_folds import outer_folds
from evosift.studies.pacing import run_within
from evosift.studies.preparation import Prepared
from evosift.studies.settings import StudySettings
from evosift.tables.dataset import Dataset
from evosift.tables.splits import Fold
from evosift.workers import Workers

_FEWEST_DECISIVE_PERMUTATIONS = 19


@dataclass(frozen=True, eq=False)
class Fit:
    """What one search leaves behind."""

    model: Model
    best_params: dict[str, Any]
    evaluations: list[Evaluation]
    """Only the search for the saved model keeps these."""
    predictions: dict[str, np.ndarray]
    """For an outer fold's held-out rows, by the name of the model that made them."""


class DefaultStudy:
    """Every search sees only its own training rows. The saved model's search sees them all."""

    def __init__(self, prepared: Prepared, settings: StudySettings, listener: Listener) -> None:
        self.prepared, self.settings, self.listener = prepared, settings, listener
        self.data, self.plan = prepared.data, prepared.plan
        self.outer = outer_folds(prepared, self.data, settings)
        self.scoring = Scoring(prepared, self.data, self.outer)
        self.notes = [*prepared.notes, *recording.design_notes(prepared, self.outer)]
        self._inputs = InputEvidence(prepared, settings, self.scoring)
        self._deadline: float | None = None

    def run(self, workers: Workers, journals: Path | None = None, spent: float = 0) -> ResultData:
        """Do the study, and close ``workers``. ``spent`` seconds of its time are already gone."""
        started = time.monotonic() - spent
        for text in self.notes:
            self.listener.note(text)
        for text in self.prepared.warnings:
            self.listener.warn(text)
        passes = 1 + 2 * bool(self.prepared.baseline) + self.settings.permutations
        n_searches = passes * len(self.outer.folds) + self.outer.is_cross_validation
        with (
            warnings.catch_warnings(),
            threadpool_limits(1),  # sums in another order would make results depend on the cores
            Searches(workers, n_searches, self._progress, journals) as self._searches,
        ):
            ignore_slow_convergence()
            self._baselines = self._fit_baselines()
            self._progress(0.0)
            final, fits = self._search_all(started)
            predictions = {
                name: [f.predictions[name] for f in fits] for name in fits[0].predictions
            }
            summary = recording.scores(self.scoring, predictions)
            headline = self.scoring.headline(predictions["evosift"])
            summary["baseline"] = self._against_baseline(headline)
            summary["permutation_test"] = self._permutation_test(headline, summary["score"])
            self.listener.progress(1.0, "Weighing the inputs")
            found, tables = self._inputs.conclude(
                summary, final.model, [fit.model for fit in fits], workers, len(final.evaluations)
            )
        summary["search"] = recording.search(self.plan, self._searches, final.best_params)
        summary["search"]["networks_trained"] += self._inputs.networks_trained
        seconds = time.monotonic() - started
        return recording.result(self, summary | found, tables, final, fits, seconds)

    def _progress(self, share: float) -> None:
        self.listener.progress(share, "Evolving and scoring")

    def _assignments(self, name: str, scoring: Scoring, plan: Plan) -> list[Assignment]:
        return [
            Assignment(f"{name}-{number}", scoring.data, fold.train, plan, self._seed(number))
            for number, fold in enumerate(scoring.outer.folds, 1)
        ]

    def _seed(self, number: int) -> int:
        return int(
            np.random.SeedSequence([self.settings.random_state, number]).generate_state(1)[0]
        )

    def _search_all(self, started: float) -> tuple[Fit, list[Fit]]:
        """Return the saved model's fit and the outer folds'. With a held-out set they are one."""
        assignments = self._assignments("fold", self.scoring, self.plan)
        if self.outer.is_cross_validation:
            whole = Assignment(
                "final", self.data, np.arange(len(self.data)), self.plan, self._seed(0)
            )
            assignments.insert(0, whole)
        first_fold = len(assignments) - len(self.outer.folds)

        def finish(position: int, train: Dataset, evolution: Evolution) -> Fit:
            return self._finish(position - first_fold, train, evolution, is_final=position == 0)

        if (allowed := self.settings.max_time) is None:
            fits = self._searches.run(assignments, finish)
            return fits[0], fits[first_fold:]
        paced = run_within(self._searches, assignments, finish, started + allowed)
        self.plan = replace(self.plan, n_candidates=paced.n_candidates)
        self._deadline = paced.deadline
        return paced.found[0], paced.found[first_fold:]

    def _fit_baselines(self) -> list[dict[str, np.ndarray]]:
        """Return each outer fold's. They come first, so that a time limit knows what they took."""

        def fit(fold: Fold) -> dict[str, np.ndarray]:
            return workers.spread(fold_baselines, self.data, [fold], [self._seed(0)])[0]

        workers = self._searches.workers
        self.listener.progress(0.0, "Fitting the baselines")
        return self._searches.side_by_side(fit, self.outer.folds, bytes_needed(self.data))

    def _finish(self, fold: int, train: Dataset, evolution: Evolution, is_final: bool) -> Fit:
        """Train a search's winners and, for an outer fold (from 0), predict its held-out rows."""
        model = evolution.model(evolution.committee)
        predictions = {}
        if fold >= 0:
            values = self.data.values[self.outer.folds[fold].test]
            full_model = evolution.model(evolution.full_committee)
            predictions = {
                "evosift": model.predict(values),
                "all_inputs": full_model.predict(values),
            }
            predictions |= self._baselines[fold]
            self._inputs.examine(fold, train, evolution, self._searches.workers)
        best_params = dict(evolution.committee.members[0].candidate.settings)
        return Fit(
            model, best_params, evolution.search.evaluations if is_final else [], predictions
        )

    def _nested_score(self, name: str, scoring: Scoring, plan: Plan) -> Score:
        """Run the whole pipeline again on other inputs or outcomes."""

        def predict(fold: int, train: Dataset, evolution: Evolution) -> np.ndarray:
            values = scoring.data.values[scoring.outer.folds[fold].test]
            return evolution.model(evolution.committee).predict(values)

        assignments = self._assignments(name, scoring, plan)
        return scoring.headline(self._searches.run(assignments, predict, self._deadline))

    def _against_baseline(self, headline: Score) -> dict[str, Any] | None:
        """Score the known predictors alone and the others alone, and find what the others add."""
        if not (known := self.prepared.baseline):
            return None
        is_known = np.isin(self.data.schema.names, known)
        scores = {}
        for name, mask in {"alone": is_known, "without": ~is_known}.items():
            data = self.data.with_inputs(np.flatnonzero(mask))
            scoring = Scoring(self.prepared, data, self.outer)
            scores[name] = self._nested_score(name, scoring, self.plan.among(data.schema.names))
        added = difference(headline, scores["alone"])
        return {
            "inputs": known,
            **{name: score.as_dict() for name, score in scores.items()},
            "added": {**added, "above_zero": bool(added["interval"][0] > 0)},
        }

    def _permutation_test(self, headline: Score, verdict: dict[str, Any]) -> dict[str, Any] | None:
        """Rerun everything on shuffled outcomes. With enough runs, this overrules the interval."""
        if not self.settings.permutations:
            return None
        subjects = None if self.prepared.subjects is None else self.data.groups

        def shuffled_score(number: int) -> float:
            rng = np.random.default_rng([self.settings.random_state, 2, number])
            data = shuffle_outcomes(self.data, subjects, self.prepared.units, rng)
            kept = self.outer.kind != "groups"
            outer = self.outer if kept else outer_folds(self.prepared, data, self.settings)
            scoring = Scoring(self.prepared, data, outer)
            return self._nested_score(f"shuffle-{number}", scoring, self.plan).value

        scores = self._searches.passes(shuffled_score, range(1, self.settings.permutations + 1))
        p = p_value(headline.value, scores)
        decisive = len(scores) >= _FEWEST_DECISIVE_PERMUTATIONS
        if decisive:
            verdict["better_than_chance"] = bool(p <= 0.05 and headline.value > headline.chance)
        return {"permutations": len(scores), "p_value": p, "decisive": decisive, "scores": scores}
