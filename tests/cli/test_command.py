import errno
import json
import subprocess
import sys
from pathlib import Path

import numba
import pandas as pd
import pytest
from runs import QUICK, QUICK_FLAGS, contents, findings, people

import evosift
from evosift.cli.progress import Terminal
from evosift.config import StudyConfig, options_of


def settings_of(folder):
    return json.loads(Path(folder, "results.json").read_text())["settings"]


@pytest.mark.parametrize("name", [[], ["run"], ["predict"], ["demo"]])
def test_help_shows_examples(command, name):
    shown = command(*name, "--help")
    assert shown.code == 0 and "Examples:\n" in shown.out


def test_help_loads_no_scientific_library():
    script = "import sys, evosift.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "numba", "pandas", "sklearn", "matplotlib"} & {*loaded}


def test_version(command):
    assert command("--version").out == f"evosift {evosift.__version__}\n"


def test_every_setting_has_its_option(command):
    shown = command("run", "--help").out
    names = [option.flag for _, option in options_of(StudyConfig).values()]
    assert [name for name in names if f"--{name} " not in shown] == ["patience", "space", "starts"]


def test_piped_output_is_plain_with_the_answer_alone_on_stdout(command):
    done = command("run", "people.csv", *QUICK_FLAGS)
    folder = Path("evosift-people")
    assert done.out == f"{evosift.load(folder)!r}\nReport: {folder / 'report.html'}\n"
    assert "Can outcome be predicted" in (folder / "report.html").read_text(encoding="utf-8")
    assert "Predicting 'outcome'" in done.err and not {"\x1b", "\r"} & {*done.err}
    quiet = command("run", "people.csv", *QUICK_FLAGS, "--quiet", "--resume")
    assert (quiet.out, quiet.err) == (done.out, "")


def test_compiling_is_announced_once(capfd):
    with Terminal():
        assert not capfd.readouterr().err
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert capfd.readouterr().err.count("Compiling") == 1


def test_the_saved_settings_repeat_a_run_from_anywhere(command, monkeypatch):
    people().to_csv("headless.txt", sep=";", decimal=",", header=False, index=False)
    flags = ["--no-header", "--decimal", ",", "--target", "x4", "--group", "x0", "--seed", "7"]
    flags += ["--tie", "x[12]", "--keep", "x3", "--fitness", "auc,size", "--positive", "control"]
    assert command("run", "headless.txt", *QUICK_FLAGS[4:], *flags, "--out", "first").code == 0
    monkeypatch.chdir("first")
    assert command("run", "--config", "settings.toml", "--out", "../again").code == 0
    assert findings(Path("../again")) == findings(Path())
    assert settings_of("../again") == settings_of(".")


def test_they_repeat_a_study_from_python_too(command):
    options = {"space": {"hidden": [4, 8]}, "feature_groups": [["signal", "noise"]]}
    options |= {"fitness": {"auc": 1, "size": -0.1}, "group": "subject"}
    evosift.study("people.csv", "outcome", **QUICK, **options).save("first")
    assert command("run", "--config", "first", "--out", "again").code == 0
    assert findings(Path("again")) == findings(Path("first"))


def test_the_command_line_wins_and_paths_start_at_the_file(command):
    Path("study").mkdir()
    Path("study/my.toml").write_text(
        "table = '../people.csv'\ntarget = 'signal'\nseed = 5\nignore = 'noise'\n"
        "max_features = 1\nout = 'result'\ntie = ['signal', 'noise']\n",
        encoding="utf-8-sig",
    )
    flags = ["--config", "study/my.toml", "--seed", "0", "--tie", "signal"]
    assert command("run", *QUICK_FLAGS, *flags).code == 0
    expected = {"target": "outcome", "random_state": 0, "ignore": ["noise"], "max_features": 1}
    expected["feature_groups"] = [["signal"]]
    assert expected.items() <= settings_of("study/result").items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("canddates = 3", "Did you mean 'candidates'"),
        ("target = outcome", "not TOML"),
        ("seed = [1, 2]", "seed takes one value"),
        ("seed = 1.5", "--seed"),
        ("space = 3", "[space]"),
        (None, "Cannot read the settings"),
    ],
)
def test_a_mistake_in_a_settings_file_is_named(command, text, message):
    if text:
        Path("my.toml").write_text(text)
    refused = command("run", "people.csv", *QUICK_FLAGS, "--config", "my.toml")
    assert refused.code and message in refused.err and not refused.out
    assert not list(Path().glob("evosift-*"))


def test_predict_matches_columns_by_name_and_overwrites_nothing(command):
    result = evosift.study("people.csv", "outcome", group="subject", out="run", **QUICK)
    new = people(seed=1)
    new[["subject", *result.selected]].assign(extra=1).iloc[:, ::-1].to_csv("new.csv", index=False)
    assert command("predict", "run", "new.csv").out == "Wrote 84 predictions to predictions.csv\n"
    written = pd.read_csv("predictions.csv", dtype={"subject": str})
    pd.testing.assert_frame_equal(written, result.predict(new), rtol=1e-12)
    assert "already exists" in command("predict", "run", "new.csv").err
    assert command("predict", "run", "new.csv", "--out", "new.csv", "--overwrite").code == 1
    new.drop(columns="signal").to_csv("new.csv", index=False)
    assert "signal" in command("predict", "run", "new.csv", "--overwrite").err


def test_a_full_disk_leaves_the_old_report_whole(command, monkeypatch):
    assert command("run", "people.csv", *QUICK_FLAGS, "--out", "run").code == 0
    before, write_text = contents(Path("run")), Path.write_text

    def write_half(self, text, *rest, **more):
        write_text(self, text[: len(text) // 2], *rest, **more)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", write_half)
        refused = command("report", "run")
    assert refused.code == 1 and "No space left" in refused.err
    assert contents(Path("run")) == before
    assert command("report", "run").code == 0 and contents(Path("run")) == before
