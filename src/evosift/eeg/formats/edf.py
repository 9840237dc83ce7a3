"""EDF, BDF and GDF. MNE reads the samples; units, pauses and rates come from the file itself."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import mne
import numpy as np

from evosift.eeg.concerns import Concern, Topic
from evosift.eeg.formats.opened import BREAK, TRIGGER_NAME, Mark, Opened, Pause
from evosift.eeg.units import volts_in

SHORTEST_PAUSE = 0.002
"""Writers round the time of a record, some to the millisecond."""

_BLOCK = 256
"""The bytes of the general header, and of each signal's."""
_FIELD_WIDTHS = {"label": 16, "sensor": 80, "unit": 8, "ranges": 32, "filters": 80, "samples": 8}
_ANNOTATION_LABELS = ("EDF Annotations", "BDF Annotations")
_ANNOTATION_LIST = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\x00]*)")
_BIOSEMI_RESUMES = 1 << 16
"""The bit of the Status channel that rises when recording goes on after a pause."""
_GDF_NEW_SEGMENT = str(0x7FFE)
_GDF_UNITS = {4256: "V", 4274: "mV", 4275: "uV", 4276: "nV"}


@dataclass(frozen=True)
class _Header:
    n_records: int
    """-1 if the recorder never filled it in."""
    record_seconds: float
    is_discontinuous: bool
    fields: dict[str, list[str]]
    """One value for each signal."""

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as file:

            def text(width: int) -> str:
                return file.read(width).partition(b"\0")[0].strip().decode("latin-1")

            file.seek(192)
            variant, n_records, seconds, n_signals = text(44), text(8), text(8), int(text(4))
            fields = {
                name: [text(width) for _ in range(n_signals)]
                for name, width in _FIELD_WIDTHS.items()
            }
        return cls(int(n_records), float(seconds) or 1.0, variant[3:5] == "+D", fields)

    def of_channels(self, field: str) -> list[str]:
        pairs = zip(self.fields["label"], self.fields[field], strict=True)
        return [value for label, value in pairs if label not in _ANNOTATION_LABELS]


def open_edf(path: Path) -> Opened:
    header, is_bdf = _Header.read(path), path.suffix.lower() == ".bdf"
    reader = mne.io.read_raw_bdf if is_bdf else mne.io.read_raw_edf
    triggers = list(filter(TRIGGER_NAME.fullmatch, header.fields["label"]))
    # Latin-1 accepts any byte. The annotations that count are decoded below.
    read = partial(
        reader, path, stim_channel=triggers, encoding="latin1", exclude_after_unique=True
    )
    n_records, records = _annotation_records(path, header, 3 if is_bdf else 2)
    opened = _open(read, header.of_channels("unit"))
    bands = map(_pass_band, header.of_channels("filters"))
    opened.pass_bands = dict(zip(opened.types, bands, strict=True))
    opened.marks, opened.pauses = _read_annotations(records, header)
    if n_records < header.n_records:
        held, stated = (count * header.record_seconds for count in (n_records, header.n_records))
        opened.concerns.append(Concern(Topic.TRUNCATED, f"{held:g} of {stated:g} s"))
    if is_bdf and "Status" in triggers:
        (raw,) = opened.at_own_rates(["Status"])
        resumes = raw.get_data(["Status"])[0].astype(int) & _BIOSEMI_RESUMES
        samples = np.flatnonzero(np.diff(resumes) > 0) + 1
        opened.marks += [Mark(sample / raw.info["sfreq"], 0, BREAK) for sample in samples]
    return opened


def open_gdf(path: Path) -> Opened:
    with path.open("rb") as file:
        general = file.read(_BLOCK)
        count = int.from_bytes(general[252:254], "little")
        file.seek(_BLOCK + count * (_FIELD_WIDTHS["label"] + _FIELD_WIDTHS["sensor"]))
        block = file.read(count * _FIELD_WIDTHS["unit"])
    if general.startswith(b"GDF 1"):
        units = [unit.decode("latin-1") for unit in np.frombuffer(block, "S8")]
    else:  # six bytes of obsolete text for each signal, and then a code for each
        units = [_GDF_UNITS.get(code, "") for code in np.frombuffer(block, "<u2")[-count:]]
    opened = _open(partial(mne.io.read_raw_gdf, path), units)
    opened.marks = [
        m._replace(name=BREAK) if m.name == _GDF_NEW_SEGMENT else m for m in opened.marks
    ]
    return opened


def _open(read: Callable[..., mne.io.BaseRaw], units: list[str]) -> Opened:
    opened = Opened.of(read())
    # MNE takes most spellings of a unit for volts, and only here does it say what it applied.
    layout = opened.inst._raw_extras[0]
    for name, unit, applied in zip(opened.types, units, layout["units"], strict=True):
        stated = volts_in(unit)
        opened.to_volts[name] = stated and stated / applied
    samples_of = dict(zip(opened.types, layout["n_samps"][layout["sel"]], strict=True))

    def by_rate(names: list[str]) -> list[mne.io.BaseRaw]:
        counts = {samples_of[name] for name in names}
        return [read(include=[n for n in names if samples_of[n] == count]) for count in counts]

    if len(set(samples_of.values())) > 1:
        opened.by_rate = by_rate
    return opened


def _pass_band(filters: str) -> tuple[float, float]:
    """Read ``HP:0.1Hz LP:75Hz``. A time constant, as in ``HP:10s``, is no frequency."""
    stated = {
        kind.upper(): float(number.replace(",", ".")) * (1000 if kilo else 1)
        for kind, number, kilo in re.findall(r"(?i)([HL]P): *(\d*[.,]?\d+) *(k?)Hz", filters)
    }
    low, high = stated.get("HP", 0.0), stated.get("LP") or np.inf
    return (low, high) if low < high else (0.0, np.inf)


def _annotation_records(path: Path, header: _Header, width: int) -> tuple[int, Iterator[bytes]]:
    """Return the number of whole records, and the annotation signals of each."""
    sizes = [width * int(count) for count in header.fields["samples"]]
    is_annotation = np.repeat(np.isin(header.fields["label"], _ANNOTATION_LABELS), sizes)
    offset = _BLOCK * (1 + len(sizes))
    n_records = (path.stat().st_size - offset) // sum(sizes)
    if n_records < 1:
        raise ValueError("it ends before its first samples")
    if not is_annotation.any():
        return n_records, iter(())
    records = np.memmap(path, np.uint8, "r", offset, (n_records, sum(sizes)))
    return n_records, (row.tobytes() for row in np.asarray(records[:, is_annotation]))


def _read_annotations(records: Iterator[bytes], header: _Header) -> tuple[list[Mark], list[Pause]]:
    """In EDF+, each record's first annotation is empty, and its onset is the record's time."""
    marks, starts = [], list[float]()
    for record in records:
        lists = _ANNOTATION_LIST.findall(record)
        if lists and lists[0][2].startswith(b"\x14"):
            starts.append(float(lists[0][0]))
        else:
            starts.append(starts[-1] + header.record_seconds if starts else 0.0)
        marks += [
            Mark(float(onset) - starts[0], float(duration or 0), _decoded(text))
            for onset, duration, texts in lists
            for text in texts.split(b"\x14")
            if text
        ]
    lost = np.diff(starts) - header.record_seconds
    if (lost < -SHORTEST_PAUSE).any():
        if header.is_discontinuous:
            raise ValueError("its records overlap in time")
        return marks, []  # it says that it is continuous, and keeps no usable time
    places = np.flatnonzero(lost > SHORTEST_PAUSE)
    return marks, [Pause((at + 1) * header.record_seconds, lost[at]) for at in places]


def _decoded(text: bytes) -> str:
    """The format asks for UTF-8, and older recorders write Latin-1."""
    text = text.partition(b"@@")[0]  # after which MNE writes an annotation's channel
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
