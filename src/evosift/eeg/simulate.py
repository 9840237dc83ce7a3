"""A small simulated study with a known answer, written as real recording files."""

from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from evosift.eeg.positions import flat_positions
from evosift.eeg.settings import STANDARD_BANDS
from evosift.errors import EvosiftError, check_choice
from evosift.tables.write import write_table

CHANNELS = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"
"""The 19 electrodes of the 10-20 system."""
RATE = 128
"""The lowest power of two that is more than twice the top of the gamma band."""
SECONDS = 16
"""Eight windows for each subject: rows to group, in files that stay small."""


@dataclass(frozen=True)
class SimulatedStudy:
    """``features(study.recordings, sheet=study.sheet)`` gives a table with ``study.target``."""

    recordings: Path
    sheet: Path
    target: str
    channel: str
    band: str

    @property
    def planted(self) -> str:
        """The one column that differs between the classes."""
        return f"{self.channel}_{self.band}"


def simulate_study(
    folder: str | Path,
    seed: int = 0,
    n_subjects: int = 60,
    channel: str = "C3",
    band: str = "alpha",
) -> SimulatedStudy:
    """Write one recording for each subject, and a sheet, into ``folder``.

    Every subject has a 1/f background, an alpha rhythm at the back of the head and a spectrum of
    their own on each channel. Patients also have more power in ``band`` at ``channel``.
    """
    channels = CHANNELS.split()
    check_choice("channel", channel, channels)
    check_choice("band", band, STANDARD_BANDS)
    folder = Path(folder)
    study = SimulatedStudy(folder / "recordings", folder / "sheet.csv", "diagnosis", channel, band)
    if study.recordings.exists() or study.sheet.exists():
        raise EvosiftError(f"{folder} already holds a study. Choose another folder.")
    rng = np.random.default_rng(seed)
    is_patient = rng.permutation(n_subjects) % 2 == 1
    subjects = [f"S{number:03}" for number in range(1, n_subjects + 1)]
    files = [f"{subject}_eeg.fif" for subject in subjects]
    diagnoses = np.where(is_patient, "patient", "control")
    write_table(
        pd.DataFrame({"file": files, "subject": subjects, study.target: diagnoses}), study.sheet
    )
    study.recordings.mkdir()
    info = mne.create_info(channels, RATE, "eeg")
    for file, affected in zip(files, is_patient, strict=True):
        volts = 1e-6 * _simulate_subject(rng, channels, (channel, band) if affected else None)
        mne.io.RawArray(volts, info, verbose="error").save(study.recordings / file, verbose="error")
    return study


def _simulate_subject(
    rng: np.random.Generator, channels: list[str], effect: tuple[str, str] | None
) -> np.ndarray:
    """Return microvolts (channels, samples), by shaping noise in the frequency domain."""
    hertz = np.fft.rfftfreq(RATE * SECONDS, 1 / RATE)
    positions = np.array([flat_positions()[channel] for channel in channels])
    at_the_back = np.exp(-((positions[:, 1:] + 0.8) ** 2) / 0.5)
    rhythm = np.exp(-(((hertz - rng.normal(10, 0.5)) / 1.2) ** 2))
    background = np.maximum(hertz, 1) ** -rng.normal(0.6, 0.02)
    amplitude = (background + 0.7 * at_the_back * rhythm) * rng.lognormal(0, 0.08)
    for band, (low, high) in STANDARD_BANDS.items():
        gain = rng.lognormal(0, 0.15, len(channels))  # the subject's fingerprint
        if effect and effect[1] == band:
            gain[channels.index(effect[0])] *= 1.8
        amplitude[:, (low <= hertz) & (hertz < high)] *= gain[:, None]
    # Neighbouring electrodes pick up some of the same sources.
    mixing = np.exp(-((positions[:, None] - positions) ** 2).sum(axis=-1) / 0.12)
    noise = mixing @ rng.standard_normal((len(channels), RATE * SECONDS))
    return 40 * np.fft.irfft(np.fft.rfft(noise) * amplitude)
