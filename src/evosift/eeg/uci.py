"""The trials of the UCI alcoholism study, as UCI and Kaggle publish them."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from isal import igzip

RATE = 256
N_SAMPLES = 256
"""The study recorded one second of each trial, at 256 Hz."""
KAGGLE_COLUMNS = [
    "name", "trial number", "matching condition", "sensor position", "sample num", "sensor value",
]  # fmt: skip

_HEADER = re.compile(rb"#\s*(\w+)\.rd\s*\n.* (\d{1,3}) chans.*\n.*\n#\s*(.*?)[ ,]*trial\s+(\d+)")


@dataclass(frozen=True)
class UciTrial:
    subject: str
    number: int
    stimulus: str
    channels: tuple[str, ...]
    microvolts: np.ndarray
    """(channels, samples)"""

    @property
    def labels(self) -> dict[str, object]:
        return {
            "subject": self.subject,
            "trial": self.number,
            "stimulus": self.stimulus,
            "alcoholic": {"a": 1, "c": 0}.get(self.subject[3:4]),
        }


def read_trial(content: bytes) -> UciTrial | None:
    """Parse a ``.rd`` or ``.rd.gz`` file. An empty trial gives None."""
    text = igzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    if not re.search(rb"(?m)^[^#\s]", text):
        return None
    header = _HEADER.match(text)
    if header is None:
        raise ValueError("it lacks the four header lines of a UCI trial")
    subject, n_channels, stimulus, number = (part.decode() for part in header.groups())
    return UciTrial(subject, int(number), stimulus, *_parse_samples(text, int(n_channels)))


def read_kaggle(content: bytes) -> Iterator[UciTrial]:
    """Parse Kaggle's long form, with one trial or many in the file."""
    samples = pd.read_csv(io.BytesIO(content), usecols=KAGGLE_COLUMNS)[KAGGLE_COLUMNS]
    for (subject, number, stimulus), rows in samples.groupby(KAGGLE_COLUMNS[:3], sort=False):
        channels, microvolts = _widen(rows[KAGGLE_COLUMNS[3:]].drop_duplicates())
        yield UciTrial(subject, int(number), stimulus.strip(" ,"), channels, microvolts)


def _parse_samples(text: bytes, n_channels: int) -> tuple[tuple[str, ...], np.ndarray]:
    from evosift.eeg.uci_text import scan  # only those with UCI trials wait for Numba

    text = text if text.endswith(b"\n") else text + b"\n"
    microvolts = np.empty((n_channels, N_SAMPLES), np.float32)
    names = np.full((n_channels, 12), ord(" "), np.uint8)
    if scan(np.frombuffer(text, np.uint8), microvolts, names) != microvolts.size:
        raise ValueError(f"it does not hold {N_SAMPLES} samples for each of {n_channels} channels")
    return tuple(names.tobytes().decode().split()), microvolts


def _widen(samples: pd.DataFrame) -> tuple[tuple[str, ...], np.ndarray]:
    """Turn rows of channel, sample and voltage into one row for each channel."""
    channel, sample, voltage = (samples[column] for column in samples)
    codes, channels = pd.factorize(channel)
    microvolts = np.full((len(channels), N_SAMPLES), np.nan, np.float32)
    if len(samples) == microvolts.size and sample.isin(range(N_SAMPLES)).all():
        microvolts[codes, sample.to_numpy(int)] = voltage.to_numpy(float)
    if np.isnan(microvolts).any():
        raise ValueError(f"it does not hold {N_SAMPLES} samples for every channel")
    return tuple(channels), microvolts
