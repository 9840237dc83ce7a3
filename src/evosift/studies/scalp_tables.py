"""What a study adds where its inputs are named like EEG features: maps, electrodes and bands."""

import numpy as np
import pandas as pd

from evosift.eeg.columns import parse_columns
from evosift.errors import EvosiftError, did_you_mean, listing
from evosift.studies.preparation import Prepared
from evosift.tables.cells import level_key


class ScalpTables:
    """``columns`` is empty for an ordinary table. ``subject_rows`` are those of ``map_subject``."""

    def __init__(self, prepared: Prepared, subject: str | None) -> None:
        self._names = prepared.data.schema.names
        self.columns = parse_columns(self._names)
        self.subject = subject
        self.subject_rows = None if subject is None else self._rows_of(prepared, str(subject))

    def _rows_of(self, prepared: Prepared, subject: str) -> np.ndarray:
        if self.columns.empty:
            raise EvosiftError(
                "--map-subject draws a scalp map, but no input is named like an EEG feature, "
                "such as 'C3_alpha'. Rename the columns, or leave the option out."
            )
        if prepared.subjects is None:
            raise EvosiftError("--map-subject needs --group, to name the column of subjects.")
        codes, labels = pd.factorize(prepared.subjects.astype(str))
        matches = [at for at, label in enumerate(labels) if label == subject] or [
            at for at, label in enumerate(labels) if level_key(label) == level_key(subject)
        ]
        if len(matches) != 1:
            raise EvosiftError(
                f"--map-subject names {subject!r}, which is not in {prepared.roles.group!r}."
                f"{did_you_mean(subject, labels)} Choose from: {listing(labels)}."
            )
        return np.flatnonzero(codes == matches[0])

    @property
    def unplaced(self) -> list[str]:
        """The channels that have no position on the head."""
        return self.columns.loc[~self.columns["placed"], "channel"].unique().tolist()

    def tables(self, overall: np.ndarray, signed: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        """Lay out an unsigned score for each input, and signed ones under each map's title."""
        names, places = self.columns.index, pd.Index(self._names).get_indexer(self.columns.index)
        maps = [
            pd.DataFrame(
                {"map": title, "signed": title in signed, "input": names, "score": scores[places]}
            )
            for title, scores in {"Overall": overall, **signed}.items()
        ]
        return {
            "scalp": pd.concat(maps),
            "electrodes": _ranked(overall[places], self.columns["channel"], "electrode"),
            "bands": _ranked(overall[places], self.columns["feature"], "band"),
        }


def _ranked(scores: np.ndarray, labels: pd.Series, name: str) -> pd.DataFrame:
    totals = pd.Series(scores).groupby(labels.to_numpy()).sum()
    totals = totals.sort_values(ascending=False, kind="stable")
    ranks = totals.rank(ascending=False, method="min").to_numpy(int)
    return pd.DataFrame({name: totals.index, "score": totals.to_numpy(), "rank": ranks})
