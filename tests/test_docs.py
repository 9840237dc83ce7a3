"""The docs' examples run, their options exist, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import typer
from runs import people
from typer.testing import CliRunner

import evosift
from evosift.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUICK = {"run": ["--candidates", "2", "--repeats", "1"], "demo": ["--candidates", "2"]}


def examples(page):
    """Return (language, code). The recipe for SLURM needs a cluster."""
    found = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(language, code) for language, code in found if "dask_jobqueue" not in code]


def command(*arguments):
    result = CliRunner().invoke(app, [*arguments, *QUICK.get(arguments[0], [])])
    assert result.exit_code == 0, (result.output, result.exception)


def lay_out_files(text):
    """Make what the examples take the reader to have."""
    if "patients.csv" in text:
        people().rename(columns={"outcome": "diagnosis"}).to_csv("patients.csv", index=False)
        people(3, seed=1).drop(columns="outcome").to_csv("new_patients.csv", index=False)
    if "recordings/" in text:
        study = evosift.eeg.simulate_study(".", n_subjects=10)
        pd.read_csv(study.sheet).to_excel("subjects.xlsx", index=False)
        shutil.copy(next(study.recordings.iterdir()), "new_eeg.fif")
    if "evosift-demo" in text and "evosift demo" not in text:
        command("demo")


@pytest.mark.filterwarnings("ignore::evosift.EvosiftWarning")
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out_files("".join(code for _, code in examples(page)))
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"(?:^|&& )evosift (.*)", code, re.M) if language == "sh" else []:
            command(*shlex.split(line, comments=True))
    plt.close("all")


def options_of(command):
    own = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_options_exist_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    known = options_of(typer.main.get_command(app)) | {"--help"}
    scripts = "".join(path.read_text("utf-8") for path in (ROOT / "benchmarks").glob("*.py"))
    known |= {*re.findall(r'add_argument\("(--[\w-]+)', scripts)}
    assert {*re.findall(r"(?<![\w-])--[a-z][\w-]*", text)} <= known
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
