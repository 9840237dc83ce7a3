"""A study's answers in plain sentences, for the terminal, the notebook and the report."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evosift.errors import counted, listing
from evosift.evidence.records import Difference, Score, Summary, Work
from evosift.report.input_words import has_association, input_lines, input_verdict
from evosift.report.phrases import (
    BASELINE_NAMES,
    amount,
    cell,
    group_noun,
    is_known,
    level_name,
    metric_name,
    number,
    p_value,
    percent,
    printable,
    sentence_case,
    support,
    unseen,
    with_interval,
)


@dataclass(frozen=True)
class Answer:
    question: str
    verdict: str
    tone: str
    """One of "good", "mixed" and "none"."""
    lines: list[str]


def answers(summary: Summary) -> list[Answer]:
    """Answer the three questions and, in a reproduction, say what the paper's procedure gives."""
    paper = [_paper(summary["paper"])] if "paper" in summary else []
    return [_prediction(summary), _inputs(summary), _trust(summary), *paper]


def answer(summary: Summary) -> list[str]:
    """Return the three answers as the terminal prints them, a line at a time."""
    lines = []
    for each in answers(summary):
        lines += [f"{each.question} {each.verdict}", *(f"  {line}" for line in each.lines)]
    lines += [f"  {kind}: {text}" for kind, text in cautions(summary)]
    return [printable(line) for line in lines]


def cautions(summary: Summary) -> list[tuple[str, str]]:
    """Return each threat to the result and then each other warning, with what it is called."""
    threats = [each["message"] for each in summary["threats"]]
    others = [text for text in summary["warnings"] if text not in threats]
    return [("Threat", text) for text in threats] + [("Warning", text) for text in others]


def _paper(paper: dict[str, Any]) -> Answer:
    if paper["name"] == "hill":
        verdict = f"Test accuracy {paper['accuracy']:.2%} and AUC {paper['auc']:.2f}."
        lines = [
            f"It picks {paper['chosen']} by that same test, which holds only "
            f"{paper['split']['test']['groups']:,} groups, so these are optimistic and unsure.",
            f"Always naming the commonest training class scores {paper['majority_accuracy']:.2%}.",
        ]
    else:
        final, earlier = paper["final"], paper["baseline"]
        verdict = f"R² {cell(final['best_fold_r2'], '.3f')} on its best fold, which is optimistic."
        lines = [
            f"It selects {listing(paper['selected'], 14)}.",
            f"On the test rows that network has {cell(final['test_r2'], '.3f')}, and the 10-unit "
            f"baseline {cell(earlier['test_r2'], '.3f')}.",
        ]
    lines += [*paper["differences"], "Leak-free answers stand above. Quote those."]
    return Answer(f"What does {paper['name'].title()}'s procedure give?", verdict, "mixed", lines)


def _prediction(summary: Summary) -> Answer:
    score = summary["score"]
    if not is_known(score["value"]):
        verdict, tone = "It could not be scored.", "none"
    elif score["better_than_chance"]:
        verdict, tone = "Better than chance.", "good"
    else:
        verdict, tone = "Not shown to beat chance.", "none"
    if summary["threats"] and tone == "good":
        verdict, tone = "Better than chance, but the score may mislead.", "mixed"
    lines = [say(summary) for say in (_headline, _other_levels, _sites, _decisions, _rivals)]
    question = f"Can {summary['data']['target']} be predicted for {unseen(summary)}?"
    return Answer(question, verdict, tone, [line for line in lines if line])


def _headline(summary: Summary) -> str:
    score, data, noun = summary["score"], summary["data"], group_noun(summary)
    count = data["rows"] if noun == "row" else data["groups"]
    scored = {
        "groups": f"{count:,} held-out {noun}s",
        "forward": "later times, learning only from earlier ones",
        "own folds": f"the held-out {noun}s of your {summary['split']['folds']} folds",
    }.get(summary["split"]["kind"], "your held-out set")
    level = f" {level_name(summary, score['unit'])}," if summary["other_scores"] else ""
    return (
        f"{metric_name(summary)} {with_interval(score)}{level} on {scored}. "
        f"Chance is {number(score['chance'])}."
    )


def _other_levels(summary: Summary) -> str:
    levels = [
        f"{level_name(summary, unit)} {with_interval(score, label='')}"
        for unit, score in summary["other_scores"].items()
    ]
    return f"{metric_name(summary)} {', '.join(levels)}." if levels else ""


def _sites(summary: Summary) -> str:
    if not (sites := summary["sites"]):
        return ""
    return (
        f"At a new site: {with_interval(sites['new_site'], label='')}. Within sites: "
        f"{with_interval(sites['within'], label='')}. From {summary['data']['site']} alone: "
        f"{with_interval(sites['alone'], label='')}."
    )


def _decisions(summary: Summary) -> str:
    score, data = summary["score"], summary["data"]
    if not data["classes"]:
        error = score.get("mae")
        return f"Predictions are off by {amount(error)} on average." if is_known(error) else ""
    if not is_known(score.get("balanced_accuracy")):
        return ""
    text = f"Balanced accuracy {percent(score['balanced_accuracy'])}"
    if len(data["classes"]) > 2:
        return f"{text} over {len(data['classes'])} classes."
    return (
        f"{text}: sensitivity {percent(score['sensitivity'])} and specificity "
        f"{percent(score['specificity'])}, calling {data['positive']!r} above a probability of "
        f"{amount(round(data['threshold'], 3))}."
    )


def _rivals(summary: Summary) -> str:
    rivals = {BASELINE_NAMES[name]: score for name, score in summary["baselines"].items()}
    scores = ", ".join(f"{name} {number(score['value'])}" for name, score in rivals.items())
    if len(summary["selected"]) == summary["data"]["inputs"]:  # then it is hardly another model
        rivals.pop(BASELINE_NAMES["all_inputs"], None)
    return f"On the same folds: {scores}. {_standing(summary['score'], rivals)}".rstrip()


def _standing(ours: Score, rivals: dict[str, Score]) -> str:
    """Say plainly whether the search bought anything."""
    rivals = {name: score for name, score in rivals.items() if is_known(score["value"])}
    if not rivals or not is_known(ours["value"]):
        return ""
    best = max(rivals, key=lambda name: round(rivals[name]["value"], 2))
    name = best if best == BASELINE_NAMES["boosting"] else f"the {best}"
    if not ours["better_than_chance"]:
        if not rivals[best]["better_than_chance"]:
            return ""
        return f"The interval of {name} does clear chance, so the search may have missed a signal."
    if _excludes_zero(rivals[best]["lead"], -1):
        return f"{sentence_case(name)} is clearly better: prefer it for prediction."
    if round(rivals[best]["value"], 2) >= round(ours["value"], 2):
        return f"{sentence_case(name)} does as well or better."
    if all(_excludes_zero(score["lead"], 1) for score in rivals.values()):
        return "The evolved model is clearly ahead of them all."
    return "The evolved model is not clearly ahead of them all."


def _excludes_zero(difference: Difference, side: int) -> bool:
    return all(is_known(end) and side * end > 0 for end in difference["interval"])


def _inputs(summary: Summary) -> Answer:
    verdict, tone = input_verdict(summary)
    tone = "mixed" if summary["threats"] and tone == "good" else tone
    return Answer("Which inputs carry it?", verdict, tone, input_lines(summary))


def _trust(summary: Summary) -> Answer:
    level = support(summary)
    verdict = {
        "confirmed": "The score and the confirmed inputs held up on unseen data.",
        "exploratory": "The score held up on unseen data, but no input is shown to be needed.",
        "none": "No effect is shown, and none is claimed.",
    }[level]
    tone = {"confirmed": "good", "exploratory": "mixed", "none": "none"}[level]
    if level == "confirmed" and not summary["score"]["better_than_chance"]:
        verdict, tone = "The confirmed inputs held up, but the score is unsure.", "mixed"
    if level == "none" and has_association(summary):
        verdict, tone = "Inputs go with the outcome, but prediction is not shown.", "mixed"
    if (threats := summary["threats"]) and tone != "none":
        columns = [*dict.fromkeys(name for each in threats for name in each["columns"])]
        about = f" about {listing(columns, 4)}" if columns else ""
        verdict, tone = f"Not yet: see the threat{'s' * (len(threats) > 1)}{about}.", "mixed"
    elif (count := len(summary["warnings"])) and tone != "none":
        verdict, tone = f"With care: see the warning{'s' * (count > 1)}.", "mixed"
    lines = [
        *_meaning(summary),
        *_permutation_test(summary),
        *_stability(summary),
        *_cut_short(summary["search"]),
    ]
    return Answer("How far can this be trusted?", verdict, tone, lines)


def _meaning(summary: Summary) -> Iterator[str]:
    score, level = summary["score"], support(summary)
    if level != "none":
        yield (
            "Scaling, selection and tuning never saw the rows that scored them. "
            + "Confirmed means predictive, not causal." * (level == "confirmed")
        ).rstrip()
        return
    top = score["interval"][1]
    room = is_known(score["value"]) and is_known(top) and top > score["chance"]
    yield '"Not shown" is not "no effect": ' + (
        f"the true {metric_name(summary)} could be as high as {number(top)}."
        if room
        else "other inputs, more data or another model may find one."
    )


def _permutation_test(summary: Summary) -> Iterator[str]:
    if test := summary.get("permutation_test"):
        weight = (
            "This test, not the interval, decides whether chance is beaten."
            if test["decisive"]
            else "That is too few shuffles to decide anything: use 19 or more."
        )
        shuffles = counted(test["permutations"], "shuffle")
        yield f"Rerun on {shuffles} of the outcome: {p_value(test['p_value'])}. {weight}"


def _stability(summary: Summary) -> Iterator[str]:
    """Count the inputs that come back. One index for the whole list would hide a steady core."""
    short, searches = summary["short_list"], summary["split"]["folds"] * summary["split"]["repeats"]
    if not short or not short["score"]["better_than_chance"] or searches < 2:
        return
    if len(short["inputs"]) < summary["data"]["inputs"]:
        steady = sum(each["chosen_or_stand_in"] >= 0.8 for each in short["details"])
        yield (
            f"Of the {len(short['inputs']):,} on the short list, {steady or 'none'} came back in "
            f"at least 80% of {searches} separate searches, counting their stand-ins."
        )


def _cut_short(search: Work) -> Iterator[str]:
    if count := search.get("searches_cut_short"):
        yield (
            f"{count:,} of {search['searches']:,} searches stopped before trying all their "
            "candidates. If time ran out, a longer run may score differently."
        )
