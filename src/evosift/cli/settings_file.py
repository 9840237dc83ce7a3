"""``--config``: a command's options from a TOML file. Those on the command line win."""

import tomllib
from pathlib import Path
from typing import Any

import typer

from evosift.config import StudyConfig, options_of
from evosift.errors import EvosiftError, check_choice

_PATHS = ("table", "test", "join", "out")
_ONLY_IN_FILES = [o.flag for _, o in options_of(StudyConfig).values() if o.metavar is None]
_NESTED = "evosift.nested"


def read_config(ctx: typer.Context, path: Path | None) -> None:
    """Make the file's values the command's defaults."""
    if path is None:
        return
    path = path / "settings.toml" if path.is_dir() else path
    try:
        ctx.default_map = _defaults(ctx, tomllib.loads(path.read_text("utf-8-sig")), path.parent)
    except OSError as error:
        raise EvosiftError(f"Cannot read the settings {path}: {error.strerror}.") from error
    except EvosiftError as error:
        raise EvosiftError(f"In {path}: {error}") from error
    except ValueError as error:
        raise EvosiftError(
            f'{path} is not TOML in UTF-8: {error}. Write lines such as target = "final", and '
            "put Windows paths in single quotes."
        ) from error


def nested_settings(ctx: typer.Context) -> dict[str, Any]:
    """Return what only a file can say, such as ``space`` and ties of several patterns."""
    return ctx.meta.get(_NESTED, {})


def _defaults(ctx: typer.Context, settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    options = {each.opts[0].lstrip("-"): each for each in ctx.command.params}
    del options["config"]
    aliases = {_fold(str(each.name)): key for key, each in options.items()}
    defaults, nested = dict[str, Any](), ctx.meta.setdefault(_NESTED, {})
    for written, value in settings.items():
        key = aliases.get(_fold(written), _fold(written))
        check_choice("setting", key, [*options, *_ONLY_IN_FILES])
        if key in _ONLY_IN_FILES:
            if key == "space" and not isinstance(value, dict):
                raise EvosiftError("space must be a section: [space], then hidden = [8, 16].")
            nested[key] = value
        elif key == "tie":
            nested["feature_groups"] = [_texts(key, tie) for tie in _as_list(value)]
        elif options[key].multiple:
            defaults[str(options[key].name)] = _texts(key, value)
        else:
            text = _text(key, value)
            defaults[str(options[key].name)] = (
                str(folder / Path(text).expanduser()) if key in _PATHS else text
            )
    return defaults


def _fold(key: str) -> str:
    return key.casefold().replace("_", "-").lstrip("-")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(key: str, value: Any) -> list[str]:
    return [_text(key, item) for item in _as_list(value)]


def _text(key: str, value: Any) -> str:
    """Return a value as it would be typed, so that it is checked in the same way."""
    if isinstance(value, list | dict):
        raise EvosiftError(f"{key} takes one value, not {value!r}.")
    return str(value)
