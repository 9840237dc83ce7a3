"""Bringing what an earlier release saved into today's form. Its files stay as they are."""

from typing import Any, cast

from evosift.evidence.records import Summary

FORMAT_VERSION = 2


def migrate_summary(summary: dict[str, Any]) -> Summary:
    """Return the content of ``results.json`` in today's form."""
    if summary["format_version"] == 1:
        for rival in summary["baselines"].values():
            low = rival["lead"]["interval"][0]
            rival["lead"]["above_zero"] = low is not None and low > 0
    return cast(Summary, summary | {"format_version": FORMAT_VERSION})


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
