import subprocess
import sys

import pytest

from evosift.report.phrases import number
from evosift.report.words import answer, answers


def score(value, low, high, **more):
    found = {"metric": "auc", "value": value, "interval": [low, high], "chance": 0.5}
    return {**found, "better_than_chance": (low or 0) > 0.5, **more}


def rival(value, margin=0.1):
    lead = {"value": 0.81 - value, "interval": [0.81 - value - margin, 0.81 - value + margin]}
    return score(value, value - 0.1, value + 0.1, lead=lead)


DECISIONS = {"unit": "group", "balanced_accuracy": 0.75, "sensitivity": 0.7, "specificity": 0.8}
DATA = {"target": "ill", "classes": ["no", "yes"], "positive": "yes", "threshold": 0.25}
DATA |= {"rows": 300, "groups": 30, "inputs": 9, "group": "subject", "unit": None}
NOTHING = {"score": score(0.55, 0.38, 0.72, **DECISIONS), "support": "none"}


SURE = {"input": "dose", "direction": "higher in yes", "p_adjusted": 0.01}
FOUND = {"p": 0.01, "inputs": [SURE], "tested": 9, "family_wise": 1, "exact": True}
THREAT = {"threats": [{"columns": ["lab"], "message": "It may be the lab."}]}


def short_list(cost=0.0, chosen=1.0):
    return {
        "inputs": ["pulse", "age"],
        "score": score(0.81 - cost, 0.6, 0.9),
        "cost": {"value": cost, "above_zero": cost > 0.1},
        "details": [{"chosen_or_stand_in": 1.0}, {"chosen_or_stand_in": chosen}],
    }


def study(**changes):
    return {
        "score": score(0.81, 0.66, 0.9, **DECISIONS),
        "other_scores": {"row": score(0.7, 0.6, 0.78)},
        "baselines": {"linear": rival(0.76), "boosting": rival(0.7), "all_inputs": rival(0.72)},
        "data": DATA,
        "split": {"kind": "groups", "folds": 5, "repeats": 1},
        "selected": ["age", "dose", "pulse"],
        "rankings": {"consensus": ["pulse", "other", "age", "dose"]},
        "confirmed": [],
        "support": "exploratory",
        "search": {"searches": 6, "searches_cut_short": 0},
        "warnings": [],
        "threats": [],
        "sites": None,
        "baseline": None,
        "association": {"p": 0.4, "inputs": [], "tested": 9, "family_wise": 0, "exact": True},
        "short_list": short_list(),
        **changes,
    }


def said(**changes):
    return "\n".join(answer(study(**changes)))


@pytest.mark.parametrize(
    "phrase",
    [
        "Can ill be predicted for new subjects? Better than chance.",
        "AUC 0.81 (95% interval 0.66 to 0.90) by subject, on 30 held-out subjects",
        "by row 0.70 (0.60 to 0.78)",
        "Balanced accuracy 75%: sensitivity 70% and specificity 80%",
        "calling 'yes' above a probability of 0.25",
        "linear model 0.76, gradient boosting 0.70, all-input network 0.72",
        "not clearly ahead",
        "None is confirmed, so the rankings are exploratory.",
        "With 30 subjects, even real effects are seldom confirmed.",
        "None is shown to (p = 0.40).",
        "pulse, age. Choosing so few scores AUC 0.81 (0.60 to 0.90), as high as the full model.",
        "Of the 2 on the short list, 2 came back",
        "held up",
    ],
)
def test_a_usual_answer(phrase):
    assert phrase in said()


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"data": DATA | {"group": None}}, "for new rows?"),
        ({"data": DATA | {"group": "school"}}, "for new groups?"),
        ({"split": {"kind": "forward", "folds": 5, "repeats": 1}}, "for later times?"),
        ({"split": {"kind": "held-out set", "folds": 1, "repeats": 1}}, "on your held-out set"),
        ({"other_scores": {"within_group": score(0.9, 0.8, 1)}}, "within subject 0.90"),
        ({"baselines": {"linear": rival(0.81)}}, "The linear model does as well or better."),
        ({"baselines": {"boosting": rival(0.95)}}, "Gradient boosting is clearly better"),
        ({"baselines": {"linear": rival(0.6)}}, "is clearly ahead"),
        ({"short_list": short_list(0.05)}, "0.05 below the full model, a gap that may be luck"),
        ({"short_list": short_list(0.15)}, "clearly below the full model, by 0.15"),
        ({"short_list": None}, "The model uses 3 of 9: pulse, age, dose."),
        ({"association": FOUND}, "The clearest is dose: higher in yes."),
        (NOTHING | {"association": FOUND}, "Associated: dose."),
        (THREAT, "Not yet: see the threat about lab."),
        (THREAT, "Threat: It may be the lab."),
        ({"search": {"searches": 6, "searches_cut_short": 2}}, "2 of 6 searches stopped"),
        ({"short_list": short_list(chosen=0.4)}, "on the short list, 1 came back"),
        ({"warnings": ["G2 gives it away."]}, "With care: see the warning."),
        ({"warnings": ["G2 gives it away."]}, "Warning: G2 gives it away."),
        ({"confirmed": None}, "Not tested"),
        (NOTHING, "Not shown to beat chance."),
        (NOTHING, "Nothing supports any of them."),
        (NOTHING, '"Not shown" is not "no effect": the true AUC could be as high as 0.72.'),
        (NOTHING, "the search may have missed a signal"),
    ],
)
def test_what_changes_the_answer(changes, phrase):
    assert phrase in said(**changes)
    assert phrase not in said()


def test_a_cluster_is_not_confirmed_input_by_input():
    confirmed = [{"inputs": ["pulse"]}, {"inputs": ["age", "dose"]}]
    text = said(confirmed=confirmed, support="confirmed")
    assert "Confirmed: pulse, [age, dose]." in text
    assert "only as a set" in text and "not causal" in text


@pytest.mark.parametrize(("low", "verdict"), [(0.02, "a clear gain"), (-0.02, "no gain is shown")])
def test_what_other_inputs_add_to_known_predictors(low, verdict):
    added = {"value": 0.1, "interval": [low, 0.2], "above_zero": low > 0}
    parts = {"alone": score(0.71, 0.6, 0.8), "without": score(0.64, 0.5, 0.7), "added": added}
    text = said(baseline={"inputs": ["age"], **parts})
    assert "alone (age): AUC 0.71" in text and verdict in text
    assert f"add +0.10 (95% interval {low:+.2f} to +0.20)" in text


@pytest.mark.parametrize(("count", "phrase"), [(19, "decides"), (4, "too few")])
def test_a_permutation_test_says_whether_it_decides(count, phrase):
    test = {"permutations": count, "p_value": 0.05, "decisive": count >= 19}
    line = said(permutation_test=test).splitlines()[-2]
    assert f"{count} shuffles" in line and "p = 0.050" in line and phrase in line


def test_scores_that_are_undefined():
    undefined = score(None, None, None, unit="group", balanced_accuracy=None)
    undefined["lead"] = {"value": None, "interval": [None, None]}
    others = {"other_scores": {"row": undefined}, "baselines": {"linear": undefined}}
    text = said(score=undefined, support="none", **others)
    assert "It could not be scored." in text and "nan" not in text
    assert "None" not in text.replace("None is", "")
    assert answers(study(**others))[0].verdict == "Better than chance."


def test_names_cannot_drive_the_terminal():
    lines = answer(study(short_list=short_list() | {"inputs": ["a\x1b[2J\nb"]}))
    assert all(line.isprintable() for line in lines)


def test_rounding_claims_neither_perfection_nor_a_negative_zero():
    assert [number(v) for v in (0.9999, 0.996, 1.0, -0.001)] == ["0.999", "0.996", "1.00", "0.00"]


def test_the_words_load_no_matplotlib():
    code = (
        "import sys, evosift.report.words, evosift.report.page; print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
