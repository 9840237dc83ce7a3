"""A result on disk. ``results.json`` is written last: a folder that has it is finished."""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from evosift.errors import EvosiftError
from evosift.nets.model import Model
from evosift.results.migration import FORMAT_VERSION, migrate_summary, migrate_tables, migrate_usage
from evosift.results.model_format import MODEL_FILES, read_model, write_model
from evosift.results.predictor import Predictor, Usage
from evosift.results.result import ResultData
from evosift.results.table_format import column_types, read_typed
from evosift.tables.write import write_table

SUMMARY_FILE, SETTINGS_FILE = "results.json", "settings.toml"
_CHECKED = ("tables", "model", "short_list", "folds")
NO_SHORT_LIST = "This run was saved by a release that made no short list. Run the study again."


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
    text = json.dumps(plain(content), indent=1, ensure_ascii=False)
    draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    draft.replace(path)


def write_parts(result: ResultData, folder: Path) -> None:
    """Write everything but the summary."""
    (folder / SETTINGS_FILE).write_text(result.settings_toml, "utf-8", errors="replace")
    for name, table in result.tables.items():
        write_table(table, folder / "tables" / f"{name}.csv", overwrite=True)
    write_model(result.predictor.model, folder / "model", asdict(result.predictor.usage))
    if short := result.short_predictor:
        write_model(short.model, folder / "short_list", asdict(short.usage))
    for number, model in enumerate(result.fold_models, 1):
        write_model(model, folder / "folds" / str(number))


def write_summary(result: ResultData, folder: Path) -> None:
    """Finish a folder."""
    parts = (path for part in _CHECKED for path in sorted((folder / part).rglob("*")))
    checksums = {
        path.relative_to(folder).as_posix(): _checksum_of_file(path)
        for path in parts
        if path.is_file()
    }
    files = {
        "tables": {name: column_types(table) for name, table in result.tables.items()},
        "folds": len(result.fold_models),
        "checksums": {SUMMARY_FILE: _checksum_of_summary(result.summary), **checksums},
    }
    write_json(folder / SUMMARY_FILE, {**result.summary, "files": files})


def _checksum_of_file(path: Path) -> str:
    content = path.read_bytes()
    if path.suffix != ".npz":
        content = content.replace(b"\r", b"")  # Git may have changed the line ends
    return f"{zlib.crc32(content):08x}"


def _checksum_of_summary(summary: Mapping[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(plain(summary), sort_keys=True).encode()):08x}"


def read_result(folder: Path) -> ResultData:
    """Open a finished run."""
    summary = _read_summary(folder)
    with _naming_damage(folder):
        files = summary.pop("files")
        if files["checksums"][SUMMARY_FILE] != _checksum_of_summary(summary):
            raise _changed(folder / SUMMARY_FILE)
        tables = {}
        for name, types in files["tables"].items():
            if Path(name).name != name:
                raise ValueError(f"a table is called {name!r}")
            tables[name] = read_typed(_intact(folder, f"tables/{name}.csv", files), types)
        numbers = range(1, files["folds"] + 1)
        fold_models = [_read_model(folder, f"folds/{number}", files)[0] for number in numbers]
        settings = folder / SETTINGS_FILE
        text = settings.read_text("utf-8", errors="replace") if settings.is_file() else ""
    tables = migrate_tables(tables, summary["format_version"])
    short = read_predictor(folder, short_list=True) if summary.get("short_list") else None
    predictor = read_predictor(folder)
    return ResultData(migrate_summary(summary), tables, predictor, fold_models, text, short)


def read_predictor(folder: Path, short_list: bool = False) -> Predictor:
    """Open just the model of a finished run, or that of its short list."""
    summary = _read_summary(folder)
    if short_list and not summary.get("short_list"):
        raise EvosiftError(NO_SHORT_LIST)
    with _naming_damage(folder):
        model, usage = _read_model(
            folder, "short_list" if short_list else "model", summary["files"]
        )
        return Predictor(model, Usage(**migrate_usage(usage, summary["format_version"])))


def _read_model(folder: Path, part: str, files: dict[str, Any]) -> tuple[Model, Any]:
    for name in MODEL_FILES:
        _intact(folder, f"{part}/{name}", files)
    return read_model(folder / part)


def _intact(folder: Path, name: str, files: dict[str, Any]) -> Path:
    path = folder / name
    if not path.is_file() or _checksum_of_file(path) != files["checksums"][name]:
        raise _changed(path)
    return path


def _changed(path: Path) -> EvosiftError:
    state = "was damaged or edited after its run" if path.exists() else "is missing"
    return EvosiftError(f"{path} {state}. Restore it from a copy, or run the study again.")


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
    except Exception as error:  # parsers of JSON, CSV, ZIP and NPY have many ways to fail
        raise EvosiftError(
            f"{folder} is damaged, or is not the folder of an `evosift run` ({error!r}). "
            "Restore it from a copy, or run the study again."
        ) from error
