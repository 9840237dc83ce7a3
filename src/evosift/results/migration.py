"""Bringing what an earlier release saved into today's form. Its files stay as they are."""

from typing import Any, cast

from evosift.evidence.records import Summary, Tables
from evosift.threats.finding import Threat

FORMAT_VERSION = 2
_UNCHECKED = Threat(
    kind="unchecked",
    columns=[],
    message="This run was saved by a release that did not screen tables for leaks. Run it again.",
)


def migrate_summary(summary: dict[str, Any]) -> Summary:
    """Return the content of ``results.json`` in today's form."""
    if summary["format_version"] == 1:
        for rival in summary["baselines"].values():
            low = rival["lead"]["interval"][0]
            rival["lead"]["above_zero"] = low is not None and low > 0
        # Those studies were not screened, so they cannot be said to have held up.
        summary |= {"threats": [_UNCHECKED], "sites": None, "association": None, "short_list": None}
        for cluster in summary["confirmed"] or []:
            cluster["size"] = len(cluster["inputs"])
        summary["data"] |= {"site": None}
    return cast(Summary, summary | {"format_version": FORMAT_VERSION})


def migrate_tables(tables: Tables, version: int) -> Tables:
    """Return a run's tables in today's form."""
    if version == 1 and "groups" in tables:
        tables["groups"].insert(0, "number", range(1, len(tables["groups"]) + 1))
    return tables


def migrate_input(saved: dict[str, Any]) -> dict[str, Any]:
    """Return an input of ``model.json`` in today's form."""
    # Format 1 kept no notation, and took years of two digits to start at 1969.
    return {"notation": {"first_year": 1969}} | saved


def migrate_usage(usage: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the ``usage`` of ``model.json`` in today's form."""
    if version == 1:
        # Those models chose the likeliest class, unless one was over twice as common as another.
        shares = usage.pop("class_shares")
        is_even = not shares or max(shares) <= 2 * min(shares)
        usage["thresholds"] = [1 / len(shares) if is_even else share for share in shares]
    return usage
