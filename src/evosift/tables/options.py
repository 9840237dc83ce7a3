"""What a user can say about a file where it cannot be worked out."""

from dataclasses import dataclass

from evosift.errors import EvosiftError, check_choice

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None is worked out from the file."""

    sheet: str | int | None = None
    """A sheet's name, or its number counting from 1."""
    encoding: str | None = None
    separator: str | None = None
    """One character or its name. A space stands for any run of white space."""
    decimal: str | None = None
    header: int | None = None
    """The row of column names, counting from 1, or 0 if there is none."""

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise EvosiftError(
                    f"--separator must be one character, 'tab' or 'space', not {separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal is not None:
            check_choice("--decimal mark", self.decimal, ".,")
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise EvosiftError(f"--header-row counts from 1, so it cannot be {self.header!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise EvosiftError(
                f"Unknown --encoding {self.encoding!r}. Usual ones are utf-8, utf-16 and cp1252."
            ) from None
