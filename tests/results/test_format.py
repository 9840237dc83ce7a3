import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from runs import QUICK, people

import evosift
from evosift import EvosiftError
from evosift.results.disk import write_parts, write_summary
from evosift.results.migration import FORMAT_VERSION


def save(result, folder):
    folder.mkdir(exist_ok=True)
    write_parts(result, folder)
    write_summary(result, folder)
    return folder


@pytest.fixture(scope="module")
def result():
    return evosift.study(people(), "outcome", group="subject", **QUICK | {"rank_inputs": True})


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return save(result, tmp_path_factory.mktemp("saved"))


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "run")


def assert_same(loaded, result, frame):
    assert loaded.summary == result.summary and loaded.settings_toml == result.settings_toml
    pd.testing.assert_frame_equal(loaded.predict(frame), result.predict(frame), check_exact=True)
    for ours, theirs in zip(loaded.fold_models, result.fold_models, strict=True):
        assert ours.predict_frame(frame).tobytes() == theirs.predict_frame(frame).tobytes()
    assert list(loaded.tables) == list(result.tables)
    for name, table in result.tables.items():
        assert loaded.tables[name].to_json() == table.reset_index(drop=True).to_json(), name
        numbers = table.select_dtypes(["number", "bool"]).reset_index(drop=True)
        pd.testing.assert_frame_equal(
            loaded.tables[name][numbers.columns], numbers, check_exact=True
        )


def test_a_reloaded_run_is_the_same_to_the_bit(result, saved):
    assert_same(evosift.load(saved), result, people(seed=1))


@pytest.mark.parametrize("outcome", [lambda f: f.signal * 1e6, lambda f: f.index % 3 * 5 + 2])
def test_so_are_a_regression_and_several_classes(tmp_path, outcome):
    frame = people().assign(outcome=outcome, signal=np.arange(84) ** 0.5).drop(columns="subject")
    result = evosift.study(frame, "outcome", **QUICK)
    assert_same(evosift.load(save(result, tmp_path)), result, frame)


def test_every_kind_of_column_reads_back(result, tmp_path):
    table = pd.DataFrame(
        {
            "=name": ["007", "=1+1", "NA"],
            "": ["", 'a,"b"\r\n', "'=睡"],
            "gaps": ["1.10", None, "True"],
            "level": pd.Categorical(["b", "a", None]),
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-01 10:00:00.5"], format="ISO8601"),
            "zoned": pd.date_range("2024-01-01", periods=3, tz="UTC"),
            "number": [0.1 + 0.2, -np.inf, np.nan],
            "single": np.float32([0.1, 1e-30, 3]),
            "whole": [2**62 + 1, -1, 0],
            "count": pd.array([2**62 + 1, None, 0], "Int64"),
            "flag": [True, False, True],
        }
    )
    tables = {"odd": table, "empty": table[["number", "flag", "=name"]][:0]}
    loaded = evosift.load(save(replace(result, tables=tables), tmp_path))
    for name, expected in tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], expected, check_exact=True)


def test_any_damaged_or_missing_file_is_an_error(folder):
    names = ["results.json", "tables/held_out.csv", "model/model.json", "folds/2/weights.npz"]
    for path in (folder / name for name in names):
        whole = path.read_bytes()
        for damaged in (b"", whole[: len(whole) // 2], whole.replace(b"5", b"6", 3), b"[]", None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            with pytest.raises(EvosiftError, match=r"damaged|missing|no finished run"):
                evosift.load(folder)
        path.write_bytes(whole)
    evosift.load(folder)


def test_a_later_format_asks_for_an_upgrade(folder):
    (folder / "results.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(EvosiftError, match="Upgrade"):
        evosift.load(folder)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("0.columns", lambda a: a + 10**6),
        ("0.columns", lambda a: -1 - a),
        ("0.columns", lambda a: a + 0.5),
        ("0.hidden_weights", lambda a: np.hstack([a, a])),
        ("0.hidden_bias", lambda a: a * np.nan),
        ("0.output_weights", lambda a: np.hstack([a, a])),
        ("0.output_bias", lambda a: a[:0]),
    ],
)
def test_arrays_that_do_not_fit_are_refused_even_with_right_checksums(result, folder, name, edit):
    with np.load(folder / "model" / "weights.npz") as arrays:
        edited = {**arrays, name: edit(arrays[name])}
    np.savez(folder / "model" / "weights.npz", **edited)
    write_summary(result, folder)
    with pytest.raises(EvosiftError, match=r"damaged.*a network"):
        evosift.load(folder)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: model["networks"].clear(),
        lambda model: model["networks"][0].update(activation="swish"),
        lambda model: model["target"]["classes"].append("third"),
        lambda model: model["inputs"].pop(),
        lambda model: model["inputs"][0].update(kind="other"),
        lambda model: model["inputs"][0]["encoding"][0].update(scale=0),
        lambda model: model["calibration"].update(slope="steep"),
        lambda model: model["usage"].update(thresholds=[1.0]),
        lambda model: model.update(usage=None),
    ],
)
def test_so_is_a_description_that_does_not_fit(result, folder, edit):
    path = folder / "model" / "model.json"
    model = json.loads(path.read_text())
    edit(model)
    path.write_text(json.dumps(model))
    write_summary(result, folder)
    with pytest.raises(EvosiftError, match="damaged"):
        evosift.load(folder)


def test_a_pickle_in_a_folder_is_never_opened(result, folder, monkeypatch):
    opened = []
    with np.load(folder / "model" / "weights.npz") as arrays:
        pickled = {name: array.astype(object) for name, array in arrays.items()}
    np.savez(folder / "model" / "weights.npz", **pickled)
    write_summary(result, folder)
    monkeypatch.setattr(pickle, "load", lambda *given, **more: opened.append(given))
    with pytest.raises(EvosiftError, match="damaged"):
        evosift.load(folder)
    assert not opened
