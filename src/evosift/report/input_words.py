"""The three answers to "which inputs?": associated, on the short list, and confirmed."""

from collections.abc import Iterator

from evosift.errors import counted, listing
from evosift.evidence.records import LEVEL, Summary
from evosift.report.phrases import (
    cluster_name,
    group_noun,
    metric_name,
    number,
    p_value,
    support,
    with_interval,
)

_FEW_GROUPS = 60
"""With fewer, even an effect as large as the noise is often left unconfirmed."""


def has_association(summary: Summary) -> bool:
    """Whether something is shown to go with the outcome."""
    return bool((found := summary["association"]) and found["p"] <= LEVEL)


def input_verdict(summary: Summary) -> tuple[str, str]:
    """Return the strongest thing that can be said, and its tone."""
    level, found = support(summary), summary["association"]
    if level == "confirmed":
        names = [cluster_name(cluster["inputs"], 3) for cluster in summary["confirmed"] or []]
        return f"Confirmed: {listing(names, 6)}.", "good"
    if found and found["family_wise"] and has_association(summary):
        names = [each["input"] for each in found["inputs"] if each["p_adjusted"] <= LEVEL]
        return f"Associated: {listing(names, 4) if names else 'see the table'}.", "good"
    if has_association(summary):
        return "Some go with the outcome, but no single one is certain.", "mixed"
    if level == "none":
        return "Nothing supports any of them.", "none"
    if summary["confirmed"] is None:
        return "Not tested, so the selection is exploratory.", "mixed"
    return "None is confirmed, so the rankings are exploratory.", "mixed"


def input_lines(summary: Summary) -> list[str]:
    """Return a few sentences for each answer."""
    parts = _associated, _short_list, _confirmed, _selection, _known_predictors
    return [text for part in parts if (text := " ".join(part(summary)))]


def _associated(summary: Summary) -> Iterator[str]:
    if not (found := summary["association"]):
        return
    target, sure, likely = summary["data"]["target"], found["family_wise"], len(found["inputs"])
    test = p_value(found["p"]) + ", approximately" * (not found["exact"])
    beyond = " beyond the known predictors" * bool(summary["baseline"])
    yield f"Which differ with {target}{beyond}, each by itself?"
    if sure:
        yield f"{sure:,} of {found['tested']:,}, with a 5% chance that any of them is luck."
    elif has_association(summary):
        yield f"Some do ({test}), but none stands out from all {found['tested']:,}."
    else:
        yield f"None is shown to ({test})."
    if likely > sure:
        yield f"Allowing one in twenty to be luck gives {likely:,}."
    if likely:
        first = found["inputs"][0]
        yield f"The clearest is {first['input']}: {first['direction']}."


def _short_list(summary: Summary) -> Iterator[str]:
    if not (short := summary["short_list"]):
        return
    yield "Which few are enough?"
    score, cost = short["score"], short["cost"]
    if not score["better_than_chance"]:
        yield f"No list is shown to beat chance: {metric_name(summary)} {number(score['value'])}."
        return
    yield f"{listing(short['inputs'], 10)}."
    yield f"Choosing so few scores {metric_name(summary)} {with_interval(score, label='')},"
    if cost["above_zero"] and cost["value"] >= 0.005:
        yield f"which is clearly below the full model, by {number(cost['value'])}."
    elif cost["value"] >= 0.005:
        yield f"which is {number(cost['value'])} below the full model, a gap that may be luck."
    else:
        yield "as high as the full model."


def _confirmed(summary: Summary) -> Iterator[str]:
    level, clusters = support(summary), summary["confirmed"]
    if level == "none":
        yield "A search selects and ranks inputs even in pure noise, so those are no finding."
        return
    if clusters is None:
        return
    yield "Which does the model need?"
    if clusters:
        names = [cluster_name(cluster["inputs"], 3) for cluster in clusters]
        yield f"Predictions for unseen data get worse without {listing(names, 6)}."
        if any(len(cluster["inputs"]) > 1 for cluster in clusters):
            yield "Inputs in brackets could not be told apart, and are confirmed only as a set."
    elif (groups := summary["data"]["groups"]) < _FEW_GROUPS:
        few = counted(groups, group_noun(summary))
        yield f"With {few}, even real effects are seldom confirmed."
    else:
        yield "None is shown to be needed. Inputs that carry the same signal cover for each other."


def _selection(summary: Summary) -> Iterator[str]:
    if summary["short_list"]:
        return
    rank = {name: at for at, name in enumerate(summary["rankings"].get("consensus", []))}
    selected = sorted(summary["selected"], key=lambda name: rank.get(name, len(rank)))
    yield f"The model uses {len(selected):,} of {summary['data']['inputs']:,}: {listing(selected)}."


def _known_predictors(summary: Summary) -> Iterator[str]:
    if not (baseline := summary.get("baseline")):
        return
    added = baseline["added"]
    gain = "a clear gain" if added["above_zero"] else "so no gain is shown"
    yield (
        f"Known predictors alone ({listing(baseline['inputs'], 4)}): {metric_name(summary)} "
        f"{number(baseline['alone']['value'])}. The other inputs add {with_interval(added, '+')}, "
        f"{gain}. By themselves they score {number(baseline['without']['value'])}."
    )
