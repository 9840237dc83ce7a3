"""``evosift demo``: the main job on data that needs no download."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from evosift.cli.options import Jobs, Out, Resume, with_options
from evosift.cli.run import new_folder, run_and_answer
from evosift.config import StudyConfig
from evosift.errors import check_choice


@with_options(StudyConfig, "random_state", "n_candidates")
def demo(
    kind: Annotated[str, typer.Argument(metavar="[eeg]", show_default=False)] = "table",
    *,
    out: Out = None,
    resume: Resume = False,
    n_jobs: Jobs = -1,
    **options: Any,
) -> None:
    """Run a whole study on real diabetes data or, with `eeg`, on simulated recordings.

    \b
    Examples:
      evosift demo
      evosift demo eeg --out eeg-demo
    """
    check_choice("demo", kind, ["table", "eeg"])
    out = out or new_folder("evosift-demo" if kind == "table" else "evosift-demo-eeg", resume)
    options |= {"n_jobs": n_jobs, "resume": resume}
    (_table_demo if kind == "table" else _eeg_demo)(out, options)


def _eeg_demo(out: Path, options: dict[str, Any]) -> None:
    from evosift import eeg
    from evosift.results.folder import check_free

    if not options["resume"]:
        check_free(out)
    with TemporaryDirectory() as folder:
        study = eeg.simulate_study(folder, options["random_state"])
        typer.echo(
            f"Simulated data: no real person was recorded. Patients were given more {study.band} "
            f"power at {study.channel}, so the input to find is {study.planted}.",
            err=True,
        )
        frame = eeg.features(
            study.recordings, sheet=study.sheet, families="none", n_jobs=options["n_jobs"]
        )
    frame = frame.rename(columns={study.target: "simulated_diagnosis"})
    run_and_answer("study", frame, "simulated_diagnosis", out=out, **options)


def _table_demo(out: Path, options: dict[str, Any]) -> None:
    from sklearn.datasets import load_diabetes

    typer.echo(
        "Real data: 442 diabetes patients (Efron, Hastie, Johnstone and Tibshirani 2004). "
        "The target is how far the disease had progressed a year later.",
        err=True,
    )
    frame = load_diabetes(as_frame=True, scaled=False).frame
    run_and_answer("study", frame.rename(columns=_PLAIN_NAMES), "progression", out=out, **options)


_PLAIN_NAMES = {
    "bp": "blood_pressure",
    "s1": "cholesterol",
    "s2": "ldl",
    "s3": "hdl",
    "s4": "cholesterol_over_hdl",
    "s5": "log_triglycerides",
    "s6": "blood_sugar",
    "target": "progression",
}
