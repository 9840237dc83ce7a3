"""A study's methods as paragraphs for a paper, with the works that they cite."""

from collections.abc import Iterator

from evosift.errors import counted, listing
from evosift.report.measures import MEASURES
from evosift.report.phrases import Summary, group_noun, joined
from evosift.results.result import ResultData

REFERENCES = {
    "Bashivan et al. 2015": "Bashivan P, Rish I, Yeasin M, Codella N (2015). Learning "
    "representations from EEG with deep recurrent-convolutional neural networks. arXiv:1511.06448.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate. Journal of the Royal Statistical Society B 57(1), 289–300.",
    "Breiman 2001": "Breiman L (2001). Random forests. Machine Learning 45, 5–32.",
    "Gedeon 1997": "Gedeon TD (1997). Data mining of inputs: analysing magnitude and functional "
    "measures. International Journal of Neural Systems 8(2), 209–218.",
    "Hill, n.d.": "Hill T (n.d.). Assessing evolutionary algorithms and input analysis techniques "
    "for explaining EEG alcoholism readings. Australian National University.",
    "Lundberg and Lee 2017": "Lundberg S, Lee S (2017). A unified approach to interpreting model "
    "predictions. Advances in Neural Information Processing Systems 30, 4765–4774.",
    "Meinshausen 2008": "Meinshausen N (2008). Hierarchical testing of variable importance. "
    "Biometrika 95(2), 265–278.",
    "Newcombe 2006": "Newcombe RG (2006). Confidence intervals for an effect size measure based on "
    "the Mann–Whitney statistic. Part 2: asymptotic methods and evaluation. Statistics in Medicine "
    "25(4), 559–573.",
    "Nogueira et al. 2018": "Nogueira S, Sechidis K, Brown G (2018). On the stability of feature "
    "selection algorithms. Journal of Machine Learning Research 18(174), 1–54.",
    "Nori et al. 2019": "Nori H, Jenkins S, Koch P, Caruana R (2019). InterpretML: a unified "
    "framework for machine learning interpretability. arXiv:1909.09223.",
    "Olden et al. 2004": "Olden JD, Joy MK, Death RG (2004). An accurate comparison of methods for "
    "quantifying variable importance in artificial neural networks using simulated data. "
    "Ecological Modelling 178, 389–397.",
    "Ribeiro et al. 2016": "Ribeiro MT, Singh S, Guestrin C (2016). “Why should I trust you?”: "
    "explaining the predictions of any classifier. Proceedings of KDD 2016, 1135–1144.",
    "Varma and Simon 2006": "Varma S, Simon R (2006). Bias in error estimation when using "
    "cross-validation for model selection. BMC Bioinformatics 7, 91.",
    "Westfall and Young 1993": "Westfall PH, Young SS (1993). Resampling-based multiple testing. "
    "Wiley.",
    "Zheng, n.d.": "Zheng Z (n.d.). Experiment on the using evolutionary algorithm for neural "
    "network's input features selection and parameter optimization. Australian National "
    "University.",
}

_METHODS = {
    "gradient": "trained by gradient descent",
    "ridge": "fitted by ridge regression",
    "means": "fitted by ridge regression on groups' means",
    "kernel": "with a fixed hidden layer and a ridge output",
    "lasso": "fitted by a bagged lasso",
}


def methods(result: ResultData) -> list[str]:
    """Describe what this study did, and nothing that it did not."""
    summary = result.summary
    parts = (
        _modelling(summary),
        _scoring(summary),
        _threats(summary),
        _inputs(summary),
        _ranking(result),
    )
    return [text for sentences in parts if (text := " ".join(sentences))]


def references(paragraphs: list[str]) -> list[str]:
    """Return the works that some paragraphs cite."""
    return [work for key, work in REFERENCES.items() if any(key in text for text in paragraphs)]


def _modelling(summary: Summary) -> Iterator[str]:
    data, search, settings = summary["data"], summary["search"], summary["settings"]
    versions, noun = dict(summary["versions"]), group_noun(summary)
    ours = versions.pop("evosift")
    yield (
        f"We predicted {data['target']} from {counted(data['inputs'], 'input')} in "
        f"{counted(data['rows'], 'row')}"
        + f" from {counted(data['groups'], noun)}"
        * (noun != "row")
        + f", using evosift {ours} ({', '.join(f'{n} {v}' for n, v in versions.items())}) with "
        f"seed {settings['random_state']}."
    )
    if data["normalised_within"]:
        yield f"Inputs were scaled within each {data['normalised_within']}, blind to the outcome."
    yield (
        f"A search (strategy “{search['strategy']}”, {counted(search['candidates'], 'candidate')}) "
        "chose the inputs and settings of neural networks with one hidden layer, by their fitness "
        "on inner folds (after Hill, n.d.; Zheng, n.d.)."
    )
    yield _members(search.get("members"))
    if settings["max_features"]:
        yield f"It could use at most {counted(settings['max_features'], 'input')}."
    if settings["always_keep"]:
        yield f"It always kept {listing(settings['always_keep'])}."


def _members(counts: dict[str, int] | None) -> str:
    if not counts:  # a run of format 1
        return "The model was made from the best of them."
    parts = [f"{count} {_METHODS[name]}" for name, count in counts.items()]
    total = sum(counts.values())
    return f"The model is the {'mean of the best' if total > 1 else 'best one'}: {joined(parts)}."


def _inputs(summary: Summary) -> Iterator[str]:
    noun = group_noun(summary)
    if found := summary["association"]:
        shuffling = f"permuting whole {noun}s and reversing their own changes"
        if summary["split"]["kind"] == "forward" and not summary["data"]["group"]:
            shuffling = "rotating the outcome in time"
        yield (
            f"Each input's rank correlation with the outcome was tested by {shuffling}"
            + ", after the known predictors were regressed out" * bool(summary["baseline"])
            + " (an approximate test)" * (not found["exact"])
            + ". Family-wise p-values are step-down max-T (Westfall and Young 1993), and q-values "
            "follow Benjamini and Hochberg 1995."
        )
    if summary["short_list"]:
        yield (
            "A short list was evolved from the lists of a lasso path and of forward selection, "
            "inside each training fold, and scored on the same held-out rows."
        )


def _split(summary: Summary) -> str:
    split, noun = summary["split"], group_noun(summary)
    if split["kind"] == "held-out set":
        return "on a held-out set fixed in advance of the search"
    if split["kind"] == "forward":
        return (
            f"on {split['folds']} successive stretches of {summary['data']['order']}, each "
            "predicted from earlier rows only"
        )
    return (
        f"by nested {split['folds']}-fold cross-validation (Varma and Simon 2006)"
        + " on given folds" * (split["kind"] == "own folds")
        + f", repeated {split['repeats']} times" * (split["repeats"] > 1)
        + f", holding out whole {noun}s" * (noun != "row")
    )


def _scoring(summary: Summary) -> Iterator[str]:
    score, noun = summary["score"], group_noun(summary)
    yield (
        f"Performance was estimated {_split(summary)}. Encoding, selection, tuning and calibration "
        "used training rows only."
    )
    if score["unit"] == "group":
        yield f"Each {noun}'s predictions were averaged before scoring."
    yield from _metric(summary)
    linear = "logistic" if summary["data"]["classes"] else "ridge"
    yield (
        f"The baselines, on the same folds, were {linear} "
        "regression with a tuned penalty, "
        + "the lasso, " * ("lasso" in summary["baselines"])
        + "histogram gradient boosting, and the search's networks that kept every input."
    )
    if known := summary.get("baseline"):
        yield (
            f"The procedure was repeated on the known predictors alone ({listing(known['inputs'])})"
            " and on the other inputs alone."
        )
    if sites := summary["sites"]:
        yield (
            f"Each of the {sites['count']:,} levels of {summary['data']['site']} was also scored "
            "by a model that had not learnt from it, and shuffles stayed within them."
        )
    if test := summary.get("permutation_test"):
        shuffles = counted(test["permutations"], "permutation")
        yield f"The whole procedure was rerun on {shuffles} of the outcome."


def _threats(summary: Summary) -> Iterator[str]:
    if not summary["threats"]:
        yield (
            "A screen for repeated subjects, near-copies, time order, sites and inputs that give "
            "the outcome away found no threat to the result."
        )
    yield from (f"A threat to the result remains. {t['message']}" for t in summary["threats"])


def _metric(summary: Summary) -> Iterator[str]:
    classes, noun = summary["data"]["classes"], group_noun(summary)
    compared = noun if summary["score"]["unit"] == "group" else "row"
    by_time = summary["split"]["kind"] == "forward" and not summary["data"]["group"]
    counts = "stretches of time" if by_time else f"{noun}s"
    widened = ", and was widened because folds share training rows" * (
        summary["split"]["folds"] > 1
    )
    if not classes:
        yield (
            "R² was computed from the pooled held-out predictions. Its 95% interval came from a "
            f"jackknife over {counts} on the scale of log(error / variance){widened}."
        )
        return
    yield (
        f"The area under the ROC curve (AUC) compared {compared}s only within the same fold "
        "(or across folds, corrected for their training shares, where many held a single class)"
        + ", and was averaged over each class against the rest"
        * (len(classes) > 2)
        + f". Its 95% score interval (Newcombe 2006) counted {counts}{widened}. Decision "
        "thresholds came from each fold's training rows."
    )


def _ranking(result: ResultData) -> Iterator[str]:
    summary = result.summary
    used = [
        each for name, each in MEASURES.items() if name in result.rankings and name != "consensus"
    ]
    if not used:
        return
    named = [f"{each.name} ({each.source})" if each.source else each.name for each in used]
    yield (
        f"Inputs were ranked by {len(used)} measures, averaged over the folds: {joined(named)}. "
        "The consensus is a trimmed geometric mean of the ranks, leaving out the two angles."
    )
    if "retraining" in result.tables:
        yield (
            "Rankings from training rows were tested by retraining on their top, bottom and random "
            "inputs (Hill, n.d.)."
        )
    if "stability" in summary and summary["stability"]["value"] is not None:
        yield "The stability of selection was measured over the folds (Nogueira et al. 2018)."
    if result.confirmed is not None:
        yield (
            "Inputs were clustered by rank correlation"
            + ", and tested from the largest clusters down (Meinshausen 2008)"
            * bool(summary["association"])
            + ". A cluster was confirmed if the model scored above chance, and held-out loss rose "
            "both when it was permuted and when only its residual given other inputs was, by "
            f"a test over {group_noun(summary)}s at a family-wise error rate of 5%."
        )
    if "scalp" in result.tables:
        yield "Scalp maps use an azimuthal equidistant projection (Bashivan et al. 2015)."
