"""Making sure that a resumed run is the very run that was interrupted."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosift.config import ReadOptions, StudyConfig, options_of
from evosift.errors import EvosiftError, listing
from evosift.results.disk import plain, write_json
from evosift.results.folder import STUDY_FILE
from evosift.tables.dataset import Dataset
from evosift.versions import library_versions

type Fingerprint = dict[str, str]
"""A digest of each thing that decides a result, under the name that a message gives it."""


def chosen_settings(config: StudyConfig) -> dict[str, Any]:
    """Return the options that decide a result. How the file was read shows in its rows."""
    reading = options_of(ReadOptions)
    return {name: getattr(config, name) for name in options_of(config) if name not in reading}


def fingerprint(
    config: StudyConfig, data: Dataset, labels: pd.DataFrame, recipe: Any
) -> Fingerprint:
    """Identify a study by its rows as they were read, and by its settings."""
    digest = hashlib.sha256(repr((data.schema, data.task, recipe)).encode())
    hashed = pd.util.hash_pandas_object(labels).to_numpy()
    for array in (data.values, data.truth, data.groups, data.weights, hashed, data.row_numbers):
        digest.update(np.ascontiguousarray(array).data)
    flags = {name: f"--{option.flag}" for name, (_, option) in options_of(config).items()}
    chosen = {flags[name]: _describe(value) for name, value in chosen_settings(config).items()}
    return {"the data": digest.hexdigest(), **chosen}


def _describe(value: Any) -> str:
    """Return text that is the same for the same setting in any process."""
    if isinstance(value, Mapping):
        return repr({name: _describe(item) for name, item in value.items()})
    if hasattr(value, "dist"):  # a frozen SciPy distribution
        return repr((value.dist.name, value.args, value.kwds))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return re.sub(r" at 0x\w+", "", str(plain(value)))


def open_journals(work: Path, study: Fingerprint) -> None:
    """Start a folder of journals, or check that the one that is there belongs to this study."""
    study = study | {f"the version of {name}": v for name, v in library_versions().items()}
    path = work / STUDY_FILE
    if not path.exists():
        for stray in [*work.glob("*.log"), *work.glob("candidates.json")]:
            stray.unlink()
        write_json(path, study)
    try:
        earlier = dict(json.loads(path.read_text(encoding="utf-8")))
    except ValueError, TypeError:
        raise EvosiftError(
            f"The run in {work.parent} cannot be resumed, because {path} is damaged. Delete the "
            "folder, or choose another --out."
        ) from None
    if changes := _changes(earlier, study):
        raise EvosiftError(
            f"The run in {work.parent} cannot be resumed, because of changes to {changes}. "
            "Repeat its command exactly, or choose another --out."
        )


def check_same_study(folder: Path, earlier: Fingerprint, study: Fingerprint) -> None:
    """Refuse to pass off a finished run as the answer to another study."""
    if changes := _changes(earlier, study):
        raise EvosiftError(
            f"{folder} holds a finished run of another study, which differs in {changes}. "
            "Choose another --out."
        )


def _changes(earlier: Fingerprint, now: Fingerprint) -> str:
    return listing(
        name if name == "the data" else f"{name} (it was {earlier.get(name)})"
        for name in now
        if now[name] != earlier.get(name)
    )
