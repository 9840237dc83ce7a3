"""A result on disk. ``results.json`` is written last: a folder that has it is finished."""

import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import EvosiftError
from evosift.results.model_format import read_model, write_model
from evosift.results.predictor import Predictor, Usage
from evosift.results.result import ResultData
from evosift.tables.write import unguard_formula, write_table

FORMAT_VERSION = 1
SUMMARY_FILE, SETTINGS_FILE = "results.json", "settings.toml"


def plain(value: Any) -> Any:
    """Return nested values as strict JSON can hold them. What is not a number becomes None."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else repr(value)


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write a file whole or not at all."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(plain(content), indent=1, ensure_ascii=False), encoding="utf-8")
    draft.replace(path)


def write_parts(result: ResultData, folder: Path) -> None:
    """Write everything but the summary."""
    (folder / SETTINGS_FILE).write_text(result.settings_toml, "utf-8", errors="replace")
    for name, table in result.tables.items():
        write_table(table, folder / "tables" / f"{name}.csv", overwrite=True)
    write_model(result.predictor.model, folder / "model", asdict(result.predictor.usage))
    for number, model in enumerate(result.fold_models, 1):
        write_model(model, folder / "folds" / str(number))


def write_summary(result: ResultData, folder: Path) -> None:
    """Finish a folder."""
    kinds = {name: [dtype.kind for dtype in table.dtypes] for name, table in result.tables.items()}
    files = {
        "tables": {name: "".join(kind) for name, kind in kinds.items()},
        "folds": len(result.fold_models),
    }
    write_json(folder / SUMMARY_FILE, {**result.summary, "files": files})


def read_result(folder: Path) -> ResultData:
    """Open a finished run."""
    summary = _read_summary(folder)
    with _naming_damage(folder):
        files = summary.pop("files")
        tables = {
            name: _read_table(folder / "tables" / Path(f"{name}.csv").name, kinds)
            for name, kinds in files["tables"].items()
        }
        numbers = range(1, files["folds"] + 1)
        fold_models = [read_model(folder / "folds" / str(number))[0] for number in numbers]
        settings = folder / SETTINGS_FILE
        text = settings.read_text("utf-8") if settings.is_file() else ""
    return ResultData(summary, tables, read_predictor(folder), fold_models, text)


def read_predictor(folder: Path) -> Predictor:
    """Open just the model of a finished run."""
    _read_summary(folder)
    with _naming_damage(folder):
        model, usage = read_model(folder / "model")
        return Predictor(model, Usage(**usage or {}))


def _read_summary(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise EvosiftError(f"There is no folder {folder}. Name the --out folder of a run.")
    if not (folder / SUMMARY_FILE).is_file():
        raise EvosiftError(
            f"{folder} holds no finished run: it has no {SUMMARY_FILE}. If a run was interrupted "
            "there, repeat its command with --resume."
        )
    with _naming_damage(folder):
        summary = json.loads((folder / SUMMARY_FILE).read_text(encoding="utf-8"))
        if summary["format_version"] > FORMAT_VERSION:
            raise EvosiftError(
                f"{folder} has format {summary['format_version']}, and this evosift reads up to "
                f"{FORMAT_VERSION}. Upgrade evosift."
            )
    return summary


@contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except EvosiftError:
        raise
    except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise EvosiftError(
            f"{folder} is damaged, or is not the folder of an `evosift run` ({error!r}). "
            "Restore it from a copy, or run the study again."
        ) from error


def _read_table(path: Path, kinds: str) -> pd.DataFrame:
    """Read a table back with the kind of each column as it was, so that "007" stays text."""
    texts = {position: str for position, kind in enumerate(kinds) if kind not in "biuf"}
    table = pd.read_csv(
        path, dtype=texts, keep_default_na=False, na_values=[""], float_precision="round_trip"
    )
    for position in texts:
        table.isetitem(position, table.iloc[:, position].map(unguard_formula, na_action="ignore"))
    return table.rename(columns=unguard_formula)
