"""A command's options, made from a configuration's fields, and those that commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from evosift.config import options_of

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the results.")]
Jobs = Annotated[
    int, typer.Option("--jobs", metavar="N", help="Threads. By default, all.", show_default=False)
]
Resume = Annotated[bool, typer.Option("--resume", help="Finish the run in --out.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print only warnings and the answer.")]

type Command = Callable[..., None]


def with_options(config: type, *names: str, required: str = "") -> Callable[[Command], Command]:
    """Give a command these options of ``config``, or all of them, in place of its ``**options``."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = []
        for name, (field, option) in options_of(config).items():
            if option.metavar is None or (names and name not in names):
                continue
            kind = list[str] | None if option.many else field.type
            flag = f"--{option.flag}" + f"/--no-{option.flag}" * (field.default is True)
            about = typer.Option(
                flag, metavar=option.metavar or None, help=option.help, show_default=False
            )
            default = None if option.many else field.default
            added.append(
                inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=inspect.Parameter.empty if name == required else default,
                    annotation=Annotated[str | None if kind is Any else kind, about],
                )
            )
        by_position = [each for each in own if each.kind != each.KEYWORD_ONLY]
        parameters = [*by_position, *added, *own[len(by_position) :]]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate
