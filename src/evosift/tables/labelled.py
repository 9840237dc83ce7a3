"""Read the files of SPSS, Stata and SAS, with their labels and their codes for missing values."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from evosift.config import ReadOptions
from evosift.errors import listing
from evosift.tables.cells import Table
from evosift.tables.gaps import NO_NUMBER
from evosift.tables.levels import level_key
from evosift.tables.limits import check_size
from evosift.tables.names import expand_patterns
from evosift.tables.notation import Notation, with_notations

_READERS: dict[str, Any] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def read_labelled(path: Path, options: ReadOptions) -> Table:
    """Return the variables, with labels in place of the codes that are categories."""
    read = _READERS[path.suffix.lower()]
    given = {"encoding": options.encoding} if options.encoding and path.suffix != ".por" else {}
    declared = {"user_missing": True} if read is pyreadstat.read_sav else {}
    try:
        about = read(path, metadataonly=True, **given, **declared)[1]
        check_size(about.number_rows or 1, about.number_columns)
        frame = read(path, **given)[0]  # in which the declared codes are missing
        labels = about.variable_value_labels | _labels_in_catalogue(path, about)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(str(error)) from error
    as_numbers, notations, named = expand_patterns(options.number, list(frame), role=None), {}, []
    for name in frame.columns:
        own = {code: " ".join(str(text).split()) for code, text in labels.get(name, {}).items()}
        ranges = about.missing_ranges.get(name, [])
        codes = [each["lo"] for each in ranges if each["lo"] == each["hi"]]
        present = set(frame[name].dropna()) - {""} if own else set()
        is_nominal = about.variable_measure.get(name) == "nominal" and len(own) > 1
        if present and (present <= set(own) or is_nominal) and name not in as_numbers:
            frame[name] = _with_labels(
                frame[name], {c: own.get(c) or level_key(c) for c in present}
            )
            named.append(name)
        else:  # labels for a scale's ends, or for the reasons that a number is missing
            codes += [code for code, text in own.items() if text in NO_NUMBER - {"None", ""}]
        label = about.column_names_to_labels.get(name) or None
        notations[name] = Notation(missing=tuple(dict.fromkeys(map(level_key, codes))), label=label)
    findings = {
        "Read as levels, under their value labels (--number keeps the codes)": named,
        "Took the file's own codes for missing values in": list(about.missing_ranges),
    }
    notes = [f"{what}: {listing(where)}." for what, where in findings.items() if where]
    return Table(with_notations(frame, notations), notes)


def _labels_in_catalogue(path: Path, about: Any) -> dict[str, dict[Any, str]]:
    """SAS keeps value labels in a file of their own, beside the data."""
    for catalogue in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if path.suffix.lower() == ".sas7bdat" and catalogue.is_file():
            formats = pyreadstat.read_sas7bcat(catalogue)[1].value_labels
            return {name: formats[f] for name, f in about.variable_to_label.items() if f in formats}
    return {}


def _with_labels(column: pd.Series, labels: dict[Any, str]) -> pd.Categorical:
    uses = Counter(labels.values())
    levels = {
        code: text if uses[text] == 1 else f"{text} ({level_key(code)})"
        for code, text in sorted(labels.items())
    }
    return pd.Categorical(column.map(levels), list(levels.values()))
