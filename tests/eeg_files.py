"""Small writers of EEG formats, after their specifications, that can also write them oddly."""

import struct

import numpy as np
import scipy.io

LIMIT = 1000


def _fields(values, width):
    return b"".join((v if isinstance(v, bytes) else str(v).encode()).ljust(width) for v in values)


def write_edf(path, signals, seconds, *, unit="uV", limit=LIMIT, starts=None, notes=(), filters=""):
    """``signals`` pairs names with microvolts; ``limit`` is what 1,000 µV are in ``unit``.

    Records last a second and begin at ``starts``. ``notes`` pairs onsets with bytes.
    """
    width = 3 if path.suffix == ".bdf" else 2
    top, kind = 2 ** (8 * width - 1) - 1, path.suffix[1:].upper()
    names, values = zip(*signals, strict=True)
    is_code = [name in ("Status", "Marker") for name in names]
    digits = [
        np.round(np.multiply(v, 1 if code else top / LIMIT)).astype("<i4").reshape(seconds, -1)
        for v, code in zip(values, is_code, strict=True)
    ]
    count, ranges = len(names) + 1, [top if code else limit for code in is_code] + [1]
    header = (b"\xffBIOSEMI" if width == 3 else b"0       ") + _fields(["X", "X"], 80)
    header += _fields(["02.03.20", "10.00.00", 256 * (count + 1)], 8)
    header += _fields([kind + ("+D" if starts else "+C")], 44)
    header += _fields([seconds, 1], 8) + _fields([count], 4)
    header += _fields([*names, f"{kind} Annotations"], 16) + _fields([""] * count, 80)
    header += _fields([unit] * len(names) + [""], 8)
    header += _fields([-r for r in ranges] + ranges + [-top] * count + [top] * count, 8)
    header += _fields([filters.get(n, "") if filters else "" for n in names] + [""], 80)
    header += _fields([d.shape[1] for d in digits] + [100], 8) + _fields([""] * count, 32)
    records = []
    for at, start in enumerate(starts or range(seconds)):
        records += [d[at].view("u1").reshape(-1, 4)[:, :width].tobytes() for d in digits]
        text = b"+%g\x14\x14\0" % start
        text += b"".join(b"+%g\x14%s\x14\0" % note for note in notes if at == 0)
        records.append(text.ljust(100 * width, b"\0"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header + b"".join(records))
    return path


def write_gdf(path, signals, seconds, unit_code, limit, events=()):
    """Write version 2. ``events`` pairs samples with codes."""
    names, values = zip(*signals, strict=True)
    count, digits = len(names), np.round(np.array(values) * 32767 / LIMIT).astype("<i2")
    rate = digits.shape[1] // seconds
    header = b"GDF 2.10".ljust(184, b"\0") + struct.pack("<H", count + 1).ljust(52, b"\0")
    header += struct.pack("<qIIHH", seconds, 1, 1, count, 0)
    header += _fields(names, 16) + bytes(86 * count) + np.full(count, unit_code, "<u2").tobytes()
    header += np.repeat([-limit, limit, -32767, 32767], count).astype("<f8").tobytes()
    header += bytes(80 * count) + np.repeat([rate, 3], count).astype("<i4").tobytes()
    table = b"\1" + len(events).to_bytes(3, "little") + struct.pack("<f", rate)
    table += b"".join(struct.pack("<I", sample + 1) for sample, _ in events)
    table += b"".join(struct.pack("<H", code) for _, code in events)
    records = digits.reshape(count, seconds, rate).swapaxes(0, 1).tobytes()
    path.write_bytes(header + bytes(32 * count) + records + table)
    return path


def write_brainvision(path, signals, *, markers=(), unit="µV", common="", encoding="utf-8"):
    """Write at 128 Hz. ``markers`` are (type, description, sample)."""
    names, values = zip(*signals, strict=True)
    lines = [
        "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]",
        f"DataFile={path.stem}.eeg\nMarkerFile={path.stem}.vmrk\nDataFormat=BINARY\n{common}",
        f"DataOrientation=MULTIPLEXED\nNumberOfChannels={len(names)}\nSamplingInterval=7812.5",
        "[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]",
        *(f"Ch{number}={name},,1,{unit}" for number, name in enumerate(names, 1)),
    ]
    marks = ["Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]"]
    marks += [f"Mk{n}={k},{d},{sample + 1},1,0" for n, (k, d, sample) in enumerate(markers, 1)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding)
    path.with_suffix(".vmrk").write_text("\n".join(marks) + "\n", encoding)
    np.transpose(values).astype("<f4").tofile(path.with_suffix(".eeg"))
    return path


def write_eeglab(path, signals, events, trials=1, start=0.0):
    """Write at 128 Hz, with trials end to end. ``events`` pairs types with samples."""
    names, values = zip(*signals, strict=True)
    length = len(values[0]) // trials
    rows = [(kind, sample + 1.0, sample // length + 1, 0.0) for kind, sample in events]
    content = {
        "data": np.reshape(values, (len(names), trials, length)).transpose(0, 2, 1).squeeze(),
        "chanlocs": np.array([(name,) for name in names], dtype=[("labels", "O")]),
        "event": np.array(rows, [(key, "O") for key in ("type", "latency", "epoch", "duration")]),
        "srate": 128.0, "nbchan": len(names), "trials": trials, "pnts": length,
        "xmin": start, "xmax": start + (length - 1) / 128,
    }  # fmt: skip
    path.parent.mkdir(parents=True, exist_ok=True)
    scipy.io.savemat(path, {"EEG": content}, appendmat=False)
    return path
