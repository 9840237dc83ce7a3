"""``evosift predict``: a saved model's answers for a new table or new recordings."""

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
    if out.exists() and any(source.exists() and out.samefile(source) for source in sources):
        raise EvosiftError(f"{out} is also the table to predict for. Choose another --out.")
    predictor = read_predictor(folder)
    with Terminal() as terminal:
        answers = _answers(predictor, sources, per, options, terminal)
    write_table(answers, out, overwrite=overwrite)
    typer.echo(f"Wrote {counted(len(answers), 'prediction')} to {out}")


def _answers(
    predictor: Predictor,
    sources: list[Path],
    per: str | None,
    options: ReadOptions,
    terminal: Terminal,
) -> pd.DataFrame:
    import pandas as pd

    from evosift.eeg import is_recording, replay
    from evosift.tables.read import read_table

    if any(is_recording(source, predictor.usage.recipe) for source in sources):
        if predictor.usage.recipe is None:
            raise EvosiftError(
                "This model's table was not made by `evosift eeg features`, so its inputs cannot "
                "be computed from recordings. Give a table with the same columns."
            )
        return predictor.predict(replay(predictor.usage.recipe, sources, -1), per or "recording")
    categories = [each.name for each in predictor.model.schema.inputs if each.kind == "category"]
    texts = [*predictor.usage.identifiers, *categories, *filter(None, [per])]
    answers = []
    for source in sources:
        table = read_table(source, options, text_columns=texts)
        for note in table.notes:
            terminal.note(note)
        try:
            answers.append(predictor.predict(table.frame, per))
        except EvosiftError as error:
            raise EvosiftError(f"{source}: {error}") from None
    if len(sources) == 1:
        return answers[0]
    return pd.concat(answers, keys=map(str, sources), names=["source_file"]).reset_index(0)
