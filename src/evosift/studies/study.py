"""A study, from prepared rows to its result."""

import platform
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from evosift.config import StudyConfig
from evosift.evidence.association import association
from evosift.evidence.diagnostics import prediction_tables
from evosift.evidence.inputs import input_evidence
from evosift.evidence.nested import FoldResult, Runner
from evosift.evidence.prediction import prediction, standard_models
from evosift.evidence.records import Summary, Work
from evosift.evidence.short_lists import list_of, short_list_evidence
from evosift.evidence.sites import site_evidence, site_folds, site_threats
from evosift.nets.settings import NetSettings
from evosift.nets.training import Job, TrainingSet, train
from evosift.results.disk import plain
from evosift.results.migration import FORMAT_VERSION
from evosift.results.result import ResultData
from evosift.search.space import positions
from evosift.studies import description
from evosift.studies.preparation import Prepared
from evosift.tables.splits import Fold
from evosift.versions import library_versions

_CUT_SHORT = (
    "The time ran out before {searches_cut_short:,} of the searches had reached {candidates:,} "
    "candidates. The score is still honest, but repeating the study with that many candidates will "
    "give a slightly different one."
)


def run_study(prepared: Prepared, runner: Runner) -> ResultData:
    """Cross-validate one ``fit``, fit it again on all rows, and weigh the evidence."""
    config, data, split = prepared.config, prepared.data, prepared.split
    folds = dict(enumerate(split.folds, 1))
    if len(folds) > 1:  # with a single held-out set, the model that is scored is also saved
        folds = {0: Fold(np.arange(len(data)), np.zeros(0, int)), **folds}
    passes = 2 * bool(config.baseline) + config.permutations
    runner.expected += len(folds) + passes * len(split.folds)
    runner.expected += 0 if data.sites is None else len(site_folds(data))

    runner.begin("Fitting the baselines")
    standard = standard_models(data, split.folds, runner)
    runner.begin("Evolving and scoring")
    if config.max_time is not None:
        count = _pace(prepared, runner, runner.started + config.max_time)
        config = replace(config, n_candidates=count)
    fitted = runner.cross_validate("fold", config, data, folds, short_list=config.short_list)
    final, results = fitted[0], fitted[-len(split.folds) :]
    scores = prediction(config, data, split, results, standard, runner)
    threats, warnings = list(prepared.threats), list(prepared.warnings)
    sites, site_tables = None, dict[str, pd.DataFrame]()
    if prepared.roles.site is not None:
        sites, site_tables = site_evidence(config, data, results, runner)
        threats += site_threats(prepared.roles.site, sites, scores["score"])
        warnings += [each["message"] for each in threats[len(prepared.threats) :]]
    runner.begin("Weighing the inputs")
    known = positions(config.baseline, data.schema.names)
    associated, association_tables = association(data, known, runner.seed_for(4))
    short, list_tables = short_list_evidence(data, results, final, runner.seed_for(5))
    inputs, input_tables = input_evidence(config, data, split, results, final, scores, runner)

    predictor, work = (
        description.predictor(prepared, final.fit.model, final.fold.train),
        _work(config, final, runner),
    )
    if config.max_time is not None and work["searches_cut_short"]:
        warnings.append(_CUT_SHORT.format(**work))
    summary: Summary = {
        "format_version": FORMAT_VERSION,
        **scores,
        **inputs,
        "threats": threats,
        "sites": sites,
        "association": associated,
        "short_list": short,
        "selected": final.fit.model.selected,
        "search": work,
        "data": description.data_record(prepared, predictor),
        "split": {"kind": split.kind, "folds": split.n_folds, "repeats": split.repeats},
        "notes": prepared.notes,
        "warnings": warnings,
        "settings": prepared.settings,
        "versions": {"python": platform.python_version(), **library_versions()},
        "seconds": round(time.monotonic() - runner.started, 1),
        "fingerprint": prepared.fingerprint,
    }
    masks = {f"fold_{number}": each.fit.model.support for number, each in enumerate(results, 1)}
    tables = {
        **prediction_tables(data, split, results),
        **site_tables,
        **association_tables,
        **list_tables,
        **input_tables,
        "columns": description.columns_table(prepared, final.fit.model),
        "fold_masks": pd.DataFrame({"input": data.schema.names, **masks}),
        "history": final.fit.history.candidates,
        "allele_frequencies": final.fit.history.alleles_by_input,
    }
    tables["held_out"] = description.with_identifiers(prepared, tables["held_out"])
    tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
    fold_models = [each.fit.model.trimmed() for each in results]
    listed = description.predictor(prepared, list_of(final).model, final.fold.train)
    return ResultData(plain(summary), tables, predictor, fold_models, short_predictor=listed)


def _pace(prepared: Prepared, runner: Runner, end: float) -> int:
    """Return the candidates that leave time for the evidence and the report before ``end``."""
    table = np.eye(2, dtype=np.float32)  # compile now, or it would be taken for the search's pace
    train(TrainingSet(table, table[0], "linear"), Job(NetSettings(), np.zeros(1, int))).logits(
        table
    )
    left, data = end - time.monotonic(), prepared.data
    # Drawing takes some seconds, scoring grows with the rows, and ranking with the searches.
    reserve = min(5 + 3e-5 * len(data) + 0.25 * left, 0.6 * left)
    count = runner.affordable(prepared.config, data, prepared.split.folds[0], end - reserve)
    runner.deadline = end  # in case the machine slows down
    return count


def _work(config: StudyConfig, final: FoldResult, runner: Runner) -> Work:
    counts = runner.candidates.values()
    return Work(
        strategy=config.strategy,
        candidates=len(final.fit.history.candidates),
        searches=len(counts),
        searches_cut_short=sum(count < (config.n_candidates or 0) for count in counts),
        networks_trained=sum(runner.networks.values()),
        members=Counter(m.settings.get("method", "gradient") for m in final.fit.chosen.members),
        best_params=dict(final.fit.best_params),
    )
