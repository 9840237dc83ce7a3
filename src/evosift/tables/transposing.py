"""Turn a table that has its variables in rows, as gene expression and spectra often do."""

from collections import Counter

import numpy as np
import pyarrow as pa

from evosift.errors import EvosiftError, counted, listing
from evosift.tables.conversion import as_texts, matches
from evosift.tables.layout import Sheet
from evosift.tables.limits import check_size
from evosift.tables.names import expand_patterns, named_like_code, named_like_identifier
from evosift.tables.numerals import DOUBTFUL, NUMBER_LIKE, PLAIN

SAMPLE_COLUMN = "sample_id"
_FEW_NUMBERS = 0.2  # of what the usual column has; names of genes are now and then numbers


def transpose(sheet: Sheet, text_columns: list[str]) -> Sheet:
    """Return a row for each sample, whose first cell is the name of its former column."""
    headings = sheet.cells.column_names
    if not len(sheet.cells):
        raise EvosiftError("It has no rows of data.")
    check_size(len(headings), len(sheet.cells))
    texts = [as_texts(column.to_pandas()).cast(pa.string()).fill_null("") for column in sheet.cells]
    shares = np.array([matches(column, NUMBER_LIKE).mean() for column in texts])
    is_wordy = shares < _FEW_NUMBERS * np.quantile(shares, 0.75)
    n_labels = max(1, int(np.argmin(is_wordy)))
    # Flags beside each sample, such as a scanner's calls, have one heading and no numbers.
    uses = Counter(headings)
    is_flag = is_wordy & np.array([uses[name] > 1 or not name for name in headings])
    samples = [at for at in range(n_labels, len(texts)) if not is_flag[at]]
    if not samples:
        raise EvosiftError("--transpose needs a column of names, and then one for each sample.")
    naming = max(range(n_labels), key=lambda at: len(texts[at].unique()))
    names = [" ".join(name.split()) for name in texts[naming].to_pylist()]
    identifiers = [headings[at] for at in samples]
    is_variable = len(set(identifiers)) < len(identifiers) or headings[0] in text_columns
    keeps_name = (
        n_labels == 1 and headings[0] and (is_variable or named_like_identifier(headings[0]))
    )
    first = headings[0] if keeps_name else SAMPLE_COLUMN
    columns = _columns([texts[at] for at in samples], names, text_columns, sheet.notation.decimal)
    notes = [
        f"Transposed {counted(len(names), 'variable')} of {counted(len(samples), 'sample')}. "
        f"The former column names are in {first!r}."
    ]
    others = [name for at, name in enumerate(headings) if at != naming and at not in {*samples}]
    if others := [name for name in dict.fromkeys(others) if name]:
        notes.append(f"Left out the columns that describe variables: {listing(others)}.")
    cells = pa.table([pa.array(identifiers), *columns], [first, *names])
    return Sheet(cells, sheet.notation, sheet.notes + notes)


def _columns(
    samples: list[pa.Array], names: list[str], text_columns: list[str], mark: str | None
) -> list[pa.Array]:
    """Plain numbers are read all at once, since thousands of variables would crawl one by one."""
    shape = len(names), len(samples)
    cells = pa.concat_arrays(samples).take(np.arange(np.prod(shape)).reshape(shape[::-1]).T.ravel())
    is_plain = matches(cells, f"^{PLAIN}$")
    if mark != ".":
        is_plain &= ~matches(cells, f"^{DOUBTFUL}$")
    values = np.full(len(cells), np.nan)
    values[is_plain] = cells.filter(is_plain).cast(pa.float64()).to_numpy()
    is_numeric = is_plain.reshape(shape).all(axis=1)
    as_text = set(expand_patterns(text_columns, names, role=None))
    return [
        pa.array(values.reshape(shape)[at])
        if is_numeric[at] and name not in as_text and not named_like_code(name)
        else cells.slice(at * len(samples), len(samples))
        for at, name in enumerate(names)
    ]
