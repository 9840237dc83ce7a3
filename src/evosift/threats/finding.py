"""What a check finds, and whether the study may go on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypedDict

from evosift.errors import EvosiftError

ROWS = "rows"
"""What ``--allow`` calls a finding that is about no column."""


class Threat(TypedDict):
    """A reason that the score or the inputs may mislead. Its message names no person."""

    kind: str
    columns: list[str]
    message: str


@dataclass(frozen=True)
class Finding:
    """If it ``stops`` the study, only the user can know what is right."""

    kind: str
    columns: list[str]
    found: str
    remedy: str
    stops: bool = False
    example: str = ""
    """Cells that show it. They go into a stop's message, and are never saved."""

    def threat(self) -> Threat:
        """Return it as ``results.json`` holds it."""
        return Threat(kind=self.kind, columns=self.columns, message=f"{self.found} {self.remedy}")


def settle(findings: Iterable[Finding], allowed: Collection[str]) -> list[Threat]:
    """Stop at the first finding that the user has not allowed. The others are threats."""
    threats = []
    for each in findings:
        names = each.columns or [ROWS]
        if each.stops and not any(name in allowed for name in names):
            example = f" See {each.example}." if each.example else ""
            raise EvosiftError(
                f"{each.found}{example} {each.remedy} To go on as it is, pass --allow {names[0]!r}."
            )
        threats.append(each.threat())
    return threats
