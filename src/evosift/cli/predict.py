"""``evosift predict``: a saved model's answers for a new table or new recordings."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evosift.cli.options import with_options
from evosift.config import ReadOptions
from evosift.errors import EvosiftError, counted

if TYPE_CHECKING:
    import pandas as pd

    from evosift.cli.progress import Terminal
    from evosift.results.predictor import Predictor


@with_options(ReadOptions)
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")],
    sources: Annotated[list[Path], typer.Argument(metavar="TABLE_OR_RECORDINGS...")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write.")] = Path(
        "predictions.csv"
    ),
    per: Annotated[
        str | None, typer.Option(metavar="COL", help="Answer once for each subject or other label.")
    ] = None,
    short_list: Annotated[
        bool, typer.Option("--short-list", help="Use the short list, which needs only its columns.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --out.")] = False,
    **reading: Any,
) -> None:
    """Predict for each row of a table, or for each recording.

    \b
    Examples:
      evosift predict marks new_students.csv --out predictions.csv
      evosift predict eeg new/*.edf --out predictions.csv
    """
    options = ReadOptions(**reading)
    from evosift.cli.progress import Terminal
    from evosift.results.disk import read_predictor
    from evosift.tables.write import check_writable, write_table

    check_writable(out, overwrite=overwrite)
    read = [*sources, *map(Path, filter(None, [options.join]))]
    if out.exists() and any(source.exists() and out.samefile(source) for source in read):
        raise EvosiftError(f"{out} is also the table to predict for. Choose another --out.")
    predictor = read_predictor(folder, short_list)
    with Terminal() as terminal:
        answers = _answers(predictor, sources, per, options, terminal)
    write_table(answers, out, overwrite=overwrite)
    n_answered = int(answers["prediction"].count())
    empty = f", and {counted(len(answers) - n_answered, 'row')} without one," * (
        n_answered < len(answers)
    )
    typer.echo(f"Wrote {counted(n_answered, 'prediction')}{empty} to {out}")


def _has_recordings(sources: list[Path], recipe: dict | None) -> bool:
    from evosift.eeg import is_recording  # slow to load, so a table's model seldom asks

    return any(is_recording(source, recipe) for source in sources)


def _answers(
    predictor: Predictor,
    sources: list[Path],
    per: str | None,
    options: ReadOptions,
    terminal: Terminal,
) -> pd.DataFrame:
    import pandas as pd

    from evosift.tables.read import read_cells, with_joined

    if predictor.usage.recipe is not None and _has_recordings(sources, predictor.usage.recipe):
        from evosift.eeg import replay

        return predictor.predict(replay(predictor.usage.recipe, sources, -1), per or "recording")
    inputs = predictor.model.schema.inputs
    categories = [each.name for each in inputs if each.kind == "category"]
    texts = [*predictor.usage.identifiers, *categories, *filter(None, [per])]
    # Codes that were numbers in training must not turn into their value labels.
    numbers = [each.name for each in inputs if each.kind == "number"]
    reading = replace(options, number=numbers)
    answers = []
    for source in sources:
        try:
            table = read_cells(source, reading, texts, keep_empty=True)
            table = with_joined(table, reading, keep_unmatched=True)
            for note in table.notes:
                terminal.note(note)
            answers.append(predictor.predict(table.frame, per, options))
        except EvosiftError as error:
            if _has_recordings([source], None):
                raise EvosiftError(
                    "This model's table was not made by `evosift eeg features`, so its inputs "
                    "cannot be computed from recordings. Give a table with the same columns."
                ) from None
            raise EvosiftError(
                f"{source}: " * (str(source) not in str(error)) + str(error)
            ) from None
    if len(sources) == 1:
        return answers[0]
    return pd.concat(answers, keys=map(str, sources), names=["source_file"]).reset_index(0)
