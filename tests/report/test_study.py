import re
import shutil
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
from awkward_names import CLASSES, INPUTS
from PIL import Image
from typer.testing import CliRunner

from evosift.cli import app
from evosift.report.methods import methods, references
from evosift.report.plots import canvas
from evosift.report.study import write_report


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def drawn(folder):
    return {
        path.name: path.read_bytes() for path in [folder / "report.html", *folder.glob("figures/*")]
    }


def words_in(svg):
    return [text.text for text in ElementTree.parse(svg).iterfind(".//{*}text")]


def test_the_command_rebuilds_the_same_bytes_whatever_the_users_style(saved, tmp_path):
    copy = shutil.copytree(saved("patients"), tmp_path / "copy")
    shutil.rmtree(copy / "figures")
    (copy / "report.html").unlink()
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        ran = CliRunner().invoke(app, ["report", str(copy)])
        assert matplotlib.rcParams["font.size"] == 30
    assert "Better than chance." in ran.output
    before, after = drawn(saved("patients")), drawn(copy)
    assert [name for name in before if before[name] != after.get(name)] == []


def test_figures_are_saved_for_publication(saved):
    figures = saved("patients") / "figures"
    names = {path.stem for path in figures.glob("*.svg")}
    assert names == {path.stem for path in figures.glob("*.png")}
    assert names >= {"scores", "roc", "calibration", "confusion", "subjects", "effect_1", "scalp_1"}
    assert names >= {"importance", "agreement", "retraining", "size_curve", "fitness"}
    with Image.open(figures / "roc.png") as picture:
        assert round(picture.info["dpi"][0]) == 300 and picture.width == 300 * canvas.WIDTH
    assert page(saved("patients")).count("<img ") == len(names)


def test_names_stay_text_in_figures_and_out_of_file_names(saved):
    figures = saved("awkward") / "figures"
    assert all(re.fullmatch(r"[a-z_]+\d*\.(svg|png)", path.name) for path in figures.iterdir())
    assert set(INPUTS[1:4]) <= set(words_in(figures / "importance.svg"))
    assert set(CLASSES) <= set(words_in(figures / "confusion.svg"))
    assert set(CLASSES) <= {text.strip() for text in words_in(figures / "roc.svg")}


def test_a_machine_without_a_chinese_font_gets_no_warning(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(canvas, "_fonts", lambda: ["DejaVu Sans"])
    few = {name: awkward.tables[name] for name in ("held_out", "confusion", "history", "columns")}
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        write_report(replace(awkward, tables=few), tmp_path)
    assert CLASSES[2] in words_in(tmp_path / "figures" / "confusion.svg")


def test_nothing_found_is_said_wherever_inputs_are_shown(saved):
    text = page(saved("noise"))
    assert "Not shown to beat chance." in text
    assert text.count("Nothing supports what follows.") == 2
    assert "higher values" not in text.lower()
    assert "Nothing supports" not in page(saved("patients"))


def test_warnings_come_before_the_answers(awkward, saved):
    text = page(saved("awkward"))
    assert "With 30 " in awkward.summary["warnings"][0]
    assert text.index("With 30 ") < text.index('class="verdict"')


def test_a_score_that_is_undefined_still_gives_a_page(noise, tmp_path):
    blank = {"value": None, "interval": [None, None], "better_than_chance": False}
    rivals = {n: s | blank | {"lead": blank} for n, s in noise.summary["baselines"].items()}
    summary = noise.summary | {"score": noise.score | blank, "baselines": rivals}
    few = {name: noise.tables[name] for name in ("held_out", "history", "columns")}
    write_report(replace(noise, summary=summary, tables=few), tmp_path)
    assert "It could not be scored." in page(tmp_path)


def test_methods_tell_what_this_study_did(patients, noise):
    text = " ".join(methods(patients))
    for phrase in ["seed 0", "numpy ", "3-fold", "whole subjects", "only within the same fold"]:
        assert phrase in text
    cited = {name: " ".join(references(methods(r))) for name, r in [("a", patients), ("b", noise)]}
    assert "Newcombe" in cited["a"] and "Bashivan" in cited["a"]
    assert "Newcombe" not in cited["b"] and "Bashivan" not in cited["b"]


def test_the_notebook_summary_escapes_names(awkward):
    html = awkward._repr_html_()
    assert "Better than chance." in html and "&lt;script&gt;" in html
    assert "<script" not in html and "<i>" not in html
