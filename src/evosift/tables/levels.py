"""The levels of a text column: which spellings are one level, and which mean that it is missing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from evosift.tables.gaps import MISSING
from evosift.tables.names import fold_text

_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_ANSWERS = {"yes", "no", "true", "false"}
_SHORT_WORDS = {"no", "y", "n", "m", "f"}
_ALLELES = re.compile(r"(?:(\w+)[/| ]?\1[ ;]*){1,8}")


def level_key(value: object) -> str:
    """Return the key under which levels are compared: " Yes." is "yes", and 2.0 is 2 and "2"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    key = fold_text(str(value))
    if key.endswith(".") and key[-2:-1].isalpha():
        return key[:-1]
    whole = _WHOLE_WITH_POINT.fullmatch(key)
    return whole[1] if whole else key


def trim_levels(
    levels: list[str], codes: Iterable[str] = (), among: Iterable[str] | None = None
) -> list[str | None]:
    """Return each level without its padding, or None if it marks a missing value or is a code."""
    trimmed = [unicodedata.normalize("NFC", level.strip().strip("\0")) for level in levels]
    # NA may be North America, but not among yes and no.
    others = set(trimmed if among is None else among) - MISSING - {"NA"}
    is_answer = bool(others) and all(level.casefold() in _ANSWERS for level in others)
    gaps, keys = MISSING | {"NA"} if is_answer else MISSING, set(map(level_key, codes))
    return [
        None if each in gaps or (keys and level_key(each) in keys) else each for each in trimmed
    ]


def one_spelling_each(counts: Counter[str]) -> dict[str, str]:
    """Return the commonest spelling for each one that is merely another way to type a level."""
    alike = defaultdict(list)
    for level, _ in counts.most_common():
        alike[level_key(level)].append(level)
    if any(_case_matters(key, spellings, len(alike)) for key, spellings in alike.items()):
        alike.clear()
        for level, _ in counts.most_common():
            alike[" ".join(level.split())].append(level)
    return {other: spellings[0] for spellings in alike.values() for other in spellings[1:]}


def _case_matters(key: str, spellings: list[str], n_keys: int) -> bool:
    """Words are typed in any case. Short codes and genotypes, such as Aa and aa, are not."""
    if len(spellings) < 2 or len({re.sub(r"[\W_]", "", each) for each in spellings}) < 2:
        return False
    if key in _SHORT_WORDS and n_keys > 1:
        return False
    is_short = sum(map(str.isalpha, key)) <= 2
    has_inner_capital = any(re.search(r"[a-z][A-Z]", each) for each in spellings)
    return is_short or has_inner_capital or bool(_ALLELES.fullmatch(key))
