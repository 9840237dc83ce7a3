"""Recordings and UCI trial files with known content, for the EEG tests."""

import gzip

import mne
import numpy as np
import pytest

from evosift.eeg.uci_features import UCI_CHANNELS
from evosift.tables.provenance import read_provenance


def make_raw(microvolts, channels, rate=128):
    info = mne.create_info(list(channels), rate, "eeg")
    return mne.io.RawArray(np.array(microvolts) * 1e-6, info, verbose="error")


def noise(n_channels=3, seconds=10, rate=128, seed=0):
    return np.random.default_rng(seed).normal(0, 10, (n_channels, round(seconds * rate)))


def noisy_raw(channels=("C3", "Cz", "C4"), seconds=10, rate=128, seed=0):
    return make_raw(noise(len(channels), seconds, rate, seed), channels, rate)


def sine(hertz, amplitude, seconds=10, rate=128):
    return amplitude * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def save(raw, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    raw.save(path, verbose="error")
    return path


def trial_text(microvolts, subject="co2a0000001", number=0, stimulus="S1 obj "):
    lines = [
        f"# {subject}.rd",
        f"# 120 trials, {len(microvolts)} chans, 416 samples 368 post_stim samples",
        "# 3.906000 msecs uV",
        f"# {stimulus}, trial {number}",
    ]
    for at, (channel, signal) in enumerate(zip(UCI_CHANNELS.split(), microvolts, strict=False)):
        lines.append(f"# {channel} chan {at}")
        lines += [f"{number} {channel} {sample} {v:.3f}" for sample, v in enumerate(signal)]
    return ("\n".join(lines) + "\n").encode()


def write_trial(folder, microvolts=None, subject="co2a0000001", number=0, stimulus="S1 obj "):
    if microvolts is None:
        microvolts = noise(4, 1, 256, seed=[number, *subject.encode()])
    path = folder / subject / f"{subject}.rd.{number:03}.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(trial_text(microvolts, subject, number, stimulus), 1))
    return path


ALPHA = 20**2 / 2


def alpha_at_c3(seconds=10, rate=128, seed=0):
    """Pairs of name and microvolts: faint noise, and at C3 a rhythm with the power `ALPHA`."""
    signals = noise(3, seconds, rate, seed) / 20
    signals[0] += sine(10, 20, seconds, rate)
    return list(zip(["C3", "Cz", "C4"], signals, strict=True))


def assert_alpha(table, n_rows):
    assert table["C3_alpha"].tolist() == pytest.approx([ALPHA] * n_rows, rel=0.05)


def threats_of(table):
    return [threat["kind"] for threat in read_provenance(table).threats]


CAP = ["Fp1", "Fp2", "F3", "F4", "T7", "C3", "Cz", "C4", "T8", "P3", "P4", "Oz"]


def brain(seed=0, seconds=40, rate=128, slope=-1.0):
    """Microvolts at `CAP`, with power as f ** slope. Neighbours, and all, share sources."""
    hertz = np.fft.rfftfreq(round(seconds * rate), 1 / rate)
    shaped = np.fft.rfft(noise(len(CAP), seconds, rate, seed)) * hertz.clip(0.5) ** (slope / 2)
    apart = abs(np.arange(len(CAP))[:, None] - np.arange(len(CAP)))
    return (0.3**apart + 0.2) @ np.fft.irfft(shaped) * np.sqrt(rate / 16)


def blinks(times, seconds=40, rate=128):
    """Microvolts at `CAP`: 150 at the forehead for a quarter of a second, and less behind it."""
    clock = np.arange(round(seconds * rate)) / rate
    wave = sum(np.exp(-(((clock - time) / 0.1) ** 2)) for time in times)
    return np.outer([150, 150, 50, 50, 10, 15, 15, 15, 10, 5, 5, 2], wave)
