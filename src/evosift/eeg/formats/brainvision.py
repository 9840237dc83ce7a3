"""BrainVision: a header that names a file of samples and a file of markers."""

import re
from pathlib import Path, PureWindowsPath

import mne

from evosift.eeg.channels import ELECTRODES, canonical
from evosift.eeg.concerns import Concern, Topic
from evosift.eeg.formats.opened import BREAK, Mark, Opened, marks_of
from evosift.eeg.units import volts_in

_BYTES = {"INT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}


def open_brainvision(path: Path) -> Opened:
    # Bytes of any code page survive this, both as file names and as the µ of a unit.
    header = path.read_text("utf-8", "surrogateescape").partition("[Comment]")[0]
    concerns: list[Concern] = []
    data = _companion(path, _setting(header, "DataFile"), ".eeg", concerns)
    markers = _companion(path, _setting(header, "MarkerFile"), ".vmrk", concerns)
    if data is None:
        raise ValueError(f"it names the data file {_setting(header, 'DataFile')}, which is missing")
    raw = mne.io.read_raw_brainvision(path, overrides={"data_fname": data, "marker_fname": False})
    opened, rate = Opened.of(raw), raw.info["sfreq"]
    opened.concerns = concerns
    if markers:
        opened.marks = marks_of(mne.read_annotations(markers, rate))
        # MNE drops a leading New Segment marker, wherever in the recording it lies.
        places = re.findall(rb"(?m)^Mk\d+=New Segment,[^,]*,(\d+)", markers.read_bytes())
        opened.marks += [Mark((int(place) - 1) / rate, 0, BREAK) for place in places[:1]]
    elif named := _setting(header, "MarkerFile"):
        concerns.append(Concern(Topic.COMPANION, f"{named} is missing, so no break is known"))
    _mend_units(opened, header)
    stated = int(_setting(header, "DataPoints") or 0)
    sample_bytes = len(raw.ch_names) * _BYTES.get(_setting(header, "BinaryFormat"), 0)
    if stated > raw.n_times or (sample_bytes and data.stat().st_size % sample_bytes):
        if _setting(header, "DataOrientation") == "VECTORIZED":
            raise ValueError(f"{data.name} is cut short, and its last channels are lost")
        whole = f" of {stated / rate:g}" if stated > raw.n_times else ""
        concerns.append(Concern(Topic.TRUNCATED, f"{raw.duration:g}{whole} s"))
    return opened


def _setting(header: str, key: str) -> str:
    match = re.search(rf"(?mi)^{key} *=(.*)", header)
    return match[1].strip() if match else ""


def _companion(header: Path, named: str, usual: str, concerns: list[Concern]) -> Path | None:
    """Prefer the file of the header's own name: after a renaming, the other is someone else's."""
    named = named.replace("$b", header.stem)  # the format's shorthand for that name
    stated = PureWindowsPath(named)
    choices = [header.with_suffix(stated.suffix or usual), header.with_suffix(usual)]
    found = next(filter(Path.is_file, [*choices, header.parent / named]), None)
    if found and named and found.name != stated.name:
        concerns.append(Concern(Topic.COMPANION, f"{found.name} for {stated.name}"))
    return found


def _mend_units(opened: Opened, header: str) -> None:
    """MNE takes no channel for EEG that has an unusual spelling of its unit, or no position."""
    lines = header.partition("[Channel Infos]")[2].partition("\n[")[0]
    for number, channel in enumerate(opened.inst.info["chs"], 1):
        name, fields = channel["ch_name"], _setting(lines, f"Ch{number}").split(",")
        if stated := volts_in("".join(fields[3:4]) or "uV"):
            opened.to_volts[name] = stated / channel["range"]
            is_eeg = stated != channel["range"] or canonical(name).upper() in ELECTRODES
            if opened.types[name] == "misc" and is_eeg:
                opened.types[name] = "eeg"
