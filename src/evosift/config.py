"""Every option, stated once.

The command's options, the settings file, the estimators' parameters, their help and their checks
all derive from these classes. The module imports no scientific library, so that help is quick.
"""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from evosift.errors import EvosiftError, check_choice, check_count

SHORT_LIST = 10
"""About as many inputs as a reader can weigh, or a new study can afford to measure."""
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Option(NamedTuple):
    """What is known of a field beside its type and default."""

    flag: str
    """Its key in a settings file and, after two dashes, its name in the command."""
    metavar: str | None
    """What stands for its value in the command's help. None keeps it out of the command."""
    help: str
    least: int | None
    """If it is a whole number, the smallest that it may be."""
    many: bool
    """Whether it is a list, which the command takes by repeating the option."""


def _option(
    default: Any, flag: str, metavar: str | None, help: str, least: int | None = None
) -> Any:
    about = Option(flag, metavar, help, least, many=default == ())
    return field(default=default, metadata={"option": about})


def options_of(config: Any) -> dict[str, tuple[Field, Option]]:
    """Return the options of a configuration, or of its class, by their names in Python."""
    return {f.name: (f, f.metadata["option"]) for f in fields(config) if "option" in f.metadata}


def documented(config: type, text: str | None) -> str:
    """Return a docstring with a configuration's options in place of ``{options}``."""
    lines = (
        textwrap.fill(f"{name} : {option.help}", 96, subsequent_indent="    ")
        for name, (_, option) in options_of(config).items()
    )
    return (text or "").replace("{options}", "\n".join(lines))


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | Integral) else list(value)


@dataclass(kw_only=True, eq=False, repr=False)
class Config:
    """Estimators inherit the fields, and scikit-learn has them kept as given until ``fit``."""

    @classmethod
    def of(cls, source: Any) -> Self:
        """Return a checked copy of the options that ``source`` has."""
        return cls(**{n: getattr(source, n) for n in options_of(cls) if hasattr(source, n)}).check()

    def check(self) -> Self:
        """Refuse values that make no sense, and bring the others into one form."""
        for name, (_, option) in options_of(self).items():
            value = getattr(self, name)
            if option.many:
                setattr(self, name, _as_list(value))
            elif option.least is not None and value is not None:
                check_count(name, value, option.least)
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class TuningConfig(Config):
    """A search of a model's settings."""

    strategy: str = _option("guided", "strategy", "NAME", "How to search. By default, guided.")
    n_candidates: int | None = _option(None, "candidates", "N", "Candidates for each search.", 1)
    max_time: float | None = _option(None, "time", "SECONDS", "Seconds for the whole work.")
    patience: int | None = _option(
        None, "patience", None, "Stop after this many generations without a better candidate.", 1
    )
    space: Any = _option(
        None, "space", None, "For each setting to search: a list, a distribution or one value."
    )
    starts: Any = _option(
        None, "starts", None, 'Dicts of settings and "features" to try first, or "defaults".'
    )

    def check(self) -> Self:
        seconds: Any = self.max_time
        if seconds is not None and not (
            isinstance(seconds, Real) and 0 < float(seconds) < math.inf
        ):
            raise EvosiftError(f"max_time must be some seconds above 0, not {seconds!r}.")
        self.space = self.space or {}
        if not isinstance(self.space, Mapping):
            raise EvosiftError(
                "space must be one dict from settings to their values, not a "
                f"{type(self.space).__name__}."
            )
        if isinstance(self.starts, str):
            check_choice("value for starts", self.starts, ["defaults"])
        else:
            self.starts = [self.starts] if isinstance(self.starts, Mapping) else self.starts or []
        return super().check()


@dataclass(kw_only=True, eq=False, repr=False)
class SearchConfig(TuningConfig):
    """A search of inputs as well. They are given by name or by position."""

    max_features: int | None = _option(None, "max-features", "K", "The most inputs to use.", 1)
    always_keep: Sequence[Any] = _option((), "keep", "COL", "Inputs that are always used.")
    feature_groups: Any = _option(
        (), "tie", "PATTERN", "Inputs that are kept or dropped together, such as 'C3_*'."
    )
    fitness: Any = _option(None, "fitness", "TERMS", "What to maximise, as in auc=1,size=-0.3.")

    def check(self) -> Self:
        if isinstance(self.feature_groups, Mapping):
            self.feature_groups = self.feature_groups.values()
        return super().check()


@dataclass(kw_only=True, eq=False, repr=False)
class ReadOptions(Config):
    """How a table's file is read. Whatever is None is worked out from the file."""

    sheet: Any = _option(None, "sheet", "NAME", "The workbook's sheet, or its number from 1.")
    encoding: str | None = _option(None, "encoding", "NAME", "The file's text encoding.")
    separator: str | None = _option(None, "separator", "CHAR", "One character, 'tab' or 'space'.")
    decimal: str | None = _option(None, "decimal", "CHAR", "The decimal mark: . or ,")
    header_row: int | None = _option(None, "header-row", "N", "The row of names, from 1.", 0)
    no_header: bool = _option(False, "no-header", "", "Name the columns x0, x1, ...")
    date_order: str | None = _option(None, "date-order", "ORDER", "dmy or mdy, for 01/02/2024.")
    missing: Sequence[Any] = _option(
        (), "missing", "CODE", "A cell that means missing, such as 9999, or COL=CODE."
    )
    category: Sequence[str] = _option((), "category", "COL", "Columns whose cells are labels.")
    number: Sequence[str] = _option(
        (), "number", "COL", "Columns whose cells are real numbers, though they look like codes."
    )
    transpose: bool = _option(False, "transpose", "", "The variables are in rows.")
    join: Any = _option(None, "join", "TABLE", "More columns, matched to the rows by identifier.")
    join_on: Sequence[str] = _option((), "join-on", "COL", "The identifier, or COL=OTHER.")
    join_sheet: Any = _option(None, "join-sheet", "NAME", "The sheet of the --join workbook.")

    def __post_init__(self) -> None:
        self.check()

    @property
    def header(self) -> int | None:
        """The row of column names, counting from 1, or 0 if there is none."""
        return 0 if self.no_header else self.header_row

    @property
    def label_columns(self) -> list[str]:
        """The columns whose cells stay as written. Only a study names any."""
        return []

    def check(self) -> Self:
        codes = [self.missing] if isinstance(self.missing, float) else _as_list(self.missing)
        self.missing = [str(code) for code in codes]
        if self.date_order is not None:
            check_choice("--date-order", self.date_order, ["dmy", "mdy"])
        if self.join is None and (self.join_on or self.join_sheet):
            raise EvosiftError("--join-on and --join-sheet need --join, to name the second table.")
        if self.separator is not None:
            self.separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(self.separator) != 1 or self.separator in '"\r\n':
                raise EvosiftError(
                    f"--separator must be one character, 'tab' or 'space', not {self.separator!r}."
                )
        if self.decimal is not None:
            check_choice("--decimal mark", self.decimal, ".,")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise EvosiftError(
                f"Unknown --encoding {self.encoding!r}. Usual ones are utf-8, utf-16 and cp1252."
            ) from None
        return super().check()


@dataclass(kw_only=True, eq=False, repr=False)
class Question(Config):
    """What a study asks, and how it holds rows out."""

    target: str = _option("", "target", "COL", "The column to predict.")
    group: str | None = _option(None, "group", "COL", "Whose each row is. Held out whole.")
    ignore: Sequence[str] = _option((), "ignore", "COL", "Columns or patterns to leave out.")
    use: Sequence[str] = _option((), "use", "COL", "Columns to use that would be left out.")
    task: str | None = _option(None, "task", "KIND", "classification or regression.")
    positive: Any = _option(None, "positive", "LABEL", "The positive one of two classes.")
    group_pattern: str | None = _option(
        None, "group-pattern", "REGEX", "Finds the subject inside the group's labels."
    )
    unit: str | None = _option(None, "unit", "COL", "Each row's recording or visit.")
    site: str | None = _option(None, "site", "COL", "Each row's site or batch. Scored apart too.")
    allow: Sequence[str] = _option(
        (), "allow", "COL", "Go on despite a stop about this column, which stays a threat."
    )
    baseline: Sequence[str] = _option(
        (), "baseline", "COL...", "Known predictors: score what the others add."
    )
    normalise_within: str | None = _option(
        None, "normalise-within", "COL", "Scale the inputs within each subject."
    )
    order: str | None = _option(None, "order", "COL", "The time: learn only from the past.")
    gap: int | None = _option(None, "gap", "N", "Times to skip before each held-out stretch.", 0)
    fold: str | None = _option(None, "fold", "COL", "Your own folds, or train and test.")
    folds: int = _option(5, "folds", "N", "Outer folds. By default, 5.", 2)
    repeats: int | None = _option(None, "repeats", "N", "Repeats of the outer split.", 1)
    permutations: int = _option(
        0, "permutations", "N", "Rerun it all on N shuffles, as a test. Use 19 or more.", 0
    )
    random_state: int = _option(0, "seed", "N", "The same seed gives the same result.")
    short_list: int = _option(SHORT_LIST, "short-list", "K", "The most inputs on the list.", 1)
    rank_inputs: bool = _option(True, "rank-inputs", "", "Test the inputs. Without is quicker.")
    ebm: bool = _option(False, "ebm", "", "Also rank by an Explainable Boosting Machine.")
    map_subject: Any = _option(None, "map-subject", "LABEL", "Also map this subject's scalp.")
    from_defaults: bool = _option(False, "from-defaults", "", "Start around sensible settings.")


@dataclass(kw_only=True, eq=False, repr=False)
class StudyConfig(ReadOptions, SearchConfig, Question):
    """Everything that decides a study's result, apart from its table."""

    @property
    def label_columns(self) -> list[str]:
        """The columns whose cells stay as written, so that subjects 1.1 and 1.10 stay apart."""
        return [name for name in (self.group, self.unit, self.normalise_within) if name]

    def check(self) -> Self:
        super().check()
        self.feature_groups = [_as_list(tie) for tie in self.feature_groups]
        if self.gap is not None and self.order is None:
            raise EvosiftError("--gap needs --order, to name the column that holds the time.")
        if not self.rank_inputs and (self.ebm or self.map_subject is not None):
            raise EvosiftError("ebm and map_subject need rankings. Leave out rank_inputs=False.")
        return self
