"""The ``settings.toml`` that repeats a study. Its keys are the options of ``evosift run``."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import ParseError

from evosift.config import StudyConfig, options_of
from evosift.results.disk import plain

_HEADING = "# Repeat this study with: evosift run --config settings.toml --out NEW_FOLDER\n"
_HEADING += "# Paths start from this folder. If a table lies elsewhere, name it in the command.\n"
_PATHS = ("table", "test", "join")


def settings_toml(config: StudyConfig, sources: Mapping[str, Any], reached: int) -> str:
    """Write out what was chosen. A time gives way to the number of candidates that it ``reached``.

    ``sources`` holds the ``table``, and the ``test`` and ``join`` tables, as paths or frames.
    """
    paths = {n: str(Path(s).expanduser().absolute()) for n, s in sources.items() if _is_path(s)}
    chosen = {option.flag: getattr(config, n) for n, (_, option) in options_of(config).items()}
    del chosen["join"]
    if chosen.pop("time") is not None:
        chosen["candidates"] = reached
    if isinstance(config.fitness, Mapping):
        chosen["fitness"] = ",".join(f"{n}={weight}" for n, weight in config.fitness.items())
    given = {
        name: value for name, value in plain(paths | chosen).items() if value not in (None, [], {})
    }
    remarks = [
        f"# The {name} came from Python. Save it, and name its file here or in the command.\n"
        for name, source in sources.items()
        if source is not None and name not in paths
    ]
    if callable(config.fitness) or not all(map(_is_listed, config.space.values())):
        remarks.append("# The fitness or the space has objects that only Python can give again.\n")
    return "".join([_HEADING, *remarks, tomlkit.dumps(_without_gaps(given))])


def relative_to(folder: Path, text: str) -> str:
    """Rewrite the tables' paths for a file in ``folder``, so that they name no user or machine.

    A table that shares no folder with the run keeps only its name.
    """
    folder = folder.resolve()

    def relative(path: Path) -> str:
        path = path.parent.resolve() / path.name
        shares_a_folder = path.parts[:2] == folder.parts[:2]
        return path.relative_to(folder, walk_up=True).as_posix() if shares_a_folder else path.name

    return _with_paths(text, relative)


def anchored_at(folder: Path, text: str) -> str:
    """Make the paths of a file in ``folder`` absolute, so that it can be saved elsewhere."""
    return _with_paths(text, lambda path: str((folder / path).resolve()))


def _with_paths(text: str, change: Callable[[Path], str]) -> str:
    with suppress(ParseError):  # the user may have edited it, and nothing else depends on it
        settings = tomlkit.parse(text)
        for key in _PATHS:
            if isinstance(path := settings.get(key), str):
                settings[key] = change(Path(path))
        return tomlkit.dumps(settings)
    return text


def _is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def _is_listed(values: Any) -> bool:
    values = values if isinstance(values, list | tuple) else [values]
    return all(isinstance(value, str | int | float) for value in values)


def _without_gaps(value: Any) -> Any:
    """TOML has no None."""
    if isinstance(value, dict):
        return {name: _without_gaps(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_gaps(item) for item in value]
    return "None" if value is None else value
