"""Making sure that a resumed run is the very run that was interrupted."""

import hashlib
import json
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

import numpy as np

from evosift.errors import EvosiftError, listing
from evosift.results.disk import plain, write_json
from evosift.studies.outer_folds import OuterFolds
from evosift.studies.settings import StudySettings
from evosift.tables.dataset import Dataset


def open_journals(folder: Path, data: Dataset, outer: OuterFolds, settings: StudySettings) -> None:
    """Start a folder of journals, or check that the one that is there belongs to this study."""
    digest = hashlib.sha256(repr((data.schema, data.target)).encode())
    for array in (
        data.values,
        data.truth,
        data.groups,
        data.weights,
        *(f.test for f in outer.folds),
    ):
        digest.update(np.ascontiguousarray(array).data)
    study = plain({field.name: getattr(settings, field.name) for field in fields(settings)})
    study |= {"the data": digest.hexdigest(), "evosift's version": version("evosift")}
    path = folder / "study.json"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        write_json(path, study)
    earlier = json.loads(path.read_text(encoding="utf-8"))
    if changed := [name for name in study if study[name] != earlier.get(name)]:
        raise EvosiftError(
            f"The run in {folder.parent} cannot be resumed, because these have changed: "
            f"{listing(changed)}. Repeat its command exactly, or choose another --out."
        )
