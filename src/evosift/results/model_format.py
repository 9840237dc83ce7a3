"""A model on disk: ``model.json`` describes it and ``weights.npz`` holds its networks' arrays."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from evosift.nets.ensemble import Ensemble
from evosift.nets.model import Model
from evosift.nets.network import Network
from evosift.tables.encoding import COLUMN, KINDS, Encoding
from evosift.tables.schema import Input, Schema
from evosift.tables.target import Target

_ARRAYS = ("columns", "hidden_weights", "hidden_bias", "output_weights", "output_bias")
_NUMBERS = ("origin", "spread", "centre", "scale", "fill")


def write_model(model: Model, folder: Path, usage: dict[str, Any] | None = None) -> None:
    """Save a model into a folder of its own."""
    inputs: list[dict[str, Any]] = [
        {"name": each.name, "kind": each.kind, "levels": each.levels, "encoding": []}
        for each in model.schema.inputs
    ]
    for column in model.encoding.columns:
        numbers = {name: float(column[name]) for name in _NUMBERS}
        inputs[column["owner"]]["encoding"].append({"kind": KINDS[column["kind"]], **numbers})
    ensemble = model.ensemble
    description = {
        "target": {"name": model.target.name, "classes": model.target.classes},
        "inputs": inputs,
        "networks": [{"activation": n.activation, "output": n.output} for n in ensemble.networks],
        "calibration": {"slope": ensemble.slope, "offset": np.ravel(ensemble.offset).tolist()},
        "usage": usage,
    }
    arrays: dict[str, Any] = {
        f"{index}.{name}": getattr(network, name)
        for index, network in enumerate(ensemble.networks)
        for name in _ARRAYS
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_text(json.dumps(description, allow_nan=False), encoding="utf-8")
    np.savez(folder / "weights.npz", **arrays)


def read_model(folder: Path) -> tuple[Model, dict[str, Any] | None]:
    """Return a saved model and its usage. Nothing in the files is executed."""
    saved = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    schema = Schema(tuple(Input(e["name"], e["kind"], tuple(e["levels"])) for e in saved["inputs"]))
    columns = [
        (owner, KINDS.index(column["kind"]), -1, *(column[name] for name in _NUMBERS))
        for owner, each in enumerate(saved["inputs"])
        for column in each["encoding"]
    ]
    with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
        networks = tuple(
            Network(**{name: arrays[f"{index}.{name}"] for name in _ARRAYS}, **about)
            for index, about in enumerate(saved["networks"])
        )
    calibration = saved["calibration"]
    ensemble = Ensemble(networks, calibration["slope"], np.array(calibration["offset"]))
    target = Target(saved["target"]["name"], tuple(saved["target"]["classes"]))
    return Model(schema, target, Encoding(np.array(columns, COLUMN)), ensemble), saved["usage"]
