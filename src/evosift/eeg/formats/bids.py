"""What the side files of a BIDS folder add to a recording."""

import json
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from evosift.eeg.channels import canonical
from evosift.eeg.concerns import Concern, Topic
from evosift.eeg.events import is_bad, is_break
from evosift.eeg.formats.opened import BREAK, Mark, Opened, marks_of
from evosift.eeg.units import volts_in
from evosift.errors import import_extra, listing

_TYPES = {"EEG": "eeg", "TRIG": "stim"}
"""Any other type is measured only on request."""


def add_sidecars(opened: Opened, path: Path, root: Path) -> None:
    mne_bids = import_extra("mne_bids", "bids", "Reading a BIDS folder")
    located = mne_bids.get_bids_path_from_fname(path, check=False).update(root=root)

    def sidecar(suffix: str, extension: str) -> Path | None:
        return located.find_matching_sidecar(suffix, extension, on_error="ignore")

    if channels := sidecar("channels", ".tsv"):
        _describe_channels(opened, pd.read_csv(channels, sep="\t", dtype=str))
    if not isinstance(opened.inst, mne.io.BaseRaw):
        return
    if events := sidecar("events", ".tsv"):
        found = mne_bids.events_file_to_annotation_kwargs(events)
        # The side file replaces the recording's events, but seldom repeats its faults.
        opened.marks = [mark for mark in opened.marks if is_break(mark.name) or is_bad(mark.name)]
        opened.marks += marks_of(
            mne.Annotations(found["onset"], found["duration"], found["description"])
        )
    if description := sidecar(located.suffix, ".json"):
        about = json.loads(Path(description).read_bytes())
        if about.get("RecordingType") == "epoched":
            opened.marks += _seams(opened, about.get("EpochLength"))


def _describe_channels(opened: Opened, table: pd.DataFrame) -> None:
    name_of = {canonical(name).upper(): name for name in opened.types}
    unknown = []
    columns = ["name", "type", "units", "status"]
    for row in table.fillna("").reindex(columns=columns, fill_value="").to_numpy():
        listed, kind, unit, status = (cell.strip() for cell in row)
        name = listed if listed in opened.types else name_of.get(canonical(listed).upper())
        if name is None:
            unknown.append(listed)
            continue
        if kind:
            opened.types[name] = _TYPES.get(kind.upper(), "misc")
        if status:
            (opened.bads.add if status.lower() == "bad" else opened.bads.discard)(name)
        # The recording's own unit wins: converters often write the one that they worked in.
        if opened.to_volts.get(name, 1) is None:
            opened.to_volts[name] = volts_in(unit)
    if unknown:
        opened.concerns.append(Concern(Topic.SIDECAR, listing(unknown)))


def _seams(opened: Opened, seconds: object) -> list[Mark]:
    """Return the breaks between trials that a continuous format holds end to end."""
    if opened.pauses or any(is_break(mark.name) and mark.onset > 0 for mark in opened.marks):
        return []
    if not isinstance(seconds, int | float) or seconds <= 0:
        raise ValueError("its JSON file calls it epoched, and gives no EpochLength")
    rate, n_samples = opened.inst.info["sfreq"], opened.inst.n_times
    length = round(seconds * rate)
    # Some writers measure a trial from its first sample to its last.
    length += bool(n_samples % length and not n_samples % (length + 1))
    return [Mark(sample / rate, 0, BREAK) for sample in np.arange(length, n_samples, length)]
