"""The trials of the UCI alcoholism study, as UCI and Kaggle publish them."""

import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

RATE = 256
N_SAMPLES = 256
KAGGLE_COLUMNS = [
    "name", "trial number", "matching condition", "sensor position", "sample num", "sensor value",
]  # fmt: skip

_HEADER_LINES = 4
_HEADER = re.compile(rb"#\s*(\w+)\.rd\s*\n.*\n.*\n#\s*(.*?)[ ,]*trial\s+(\d+)")


@dataclass(frozen=True)
class Trial:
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


def read_trial(content: bytes, name: str) -> Trial | None:
    """Parse a ``.rd`` or ``.rd.gz`` file. An empty trial gives None."""
    text = gzip.decompress(content) if name.lower().endswith(".gz") else content
    if not re.search(rb"(?m)^[^#\s]", text):
        return None
    header = _HEADER.match(text)
    if header is None:
        raise ValueError("it lacks the four header lines of a UCI trial")
    channels, microvolts = _parse_regular(text) or _parse_any(text)
    return Trial(header[1].decode(), int(header[3]), header[2].decode(), channels, microvolts)


def read_kaggle(content: bytes) -> Iterator[Trial]:
    """Parse Kaggle's long form, with one trial or many in the file."""
    samples = pd.read_csv(io.BytesIO(content), usecols=KAGGLE_COLUMNS)[KAGGLE_COLUMNS]
    for (subject, number, stimulus), rows in samples.groupby(KAGGLE_COLUMNS[:3], sort=False):
        channels, microvolts = _widen(rows[KAGGLE_COLUMNS[3:]].drop_duplicates())
        yield Trial(subject, int(number), stimulus.strip(" ,"), channels, microvolts)


def _parse_any(text: bytes) -> tuple[tuple[str, ...], np.ndarray]:
    samples = pd.read_csv(io.BytesIO(text), sep=r"\s+", comment="#", header=None)
    channels, microvolts = _widen(samples.iloc[:, 1:])
    stated = re.search(rb"(\d+) chans", text)
    if stated and len(channels) < int(stated[1]):
        raise ValueError(f"it ends after {len(channels)} of its {int(stated[1])} channels")
    return channels, microvolts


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


def _parse_regular(text: bytes) -> tuple[tuple[str, ...], np.ndarray] | None:
    """Parse a trial laid out exactly as UCI wrote it, ten times faster than a CSV reader.

    Each voltage is the end of its line, at most ``-ddd.ddd``. Those eight bytes are looked up as
    four pairs of characters. Any other layout gives None.
    """
    characters = np.frombuffer(text, np.uint8)
    line_ends = np.flatnonzero(characters == ord("\n"))
    stated = re.search(rb"(\d+) chans", text)
    if not stated or len(line_ends) != _HEADER_LINES + int(stated[1]) * (N_SAMPLES + 1):
        return None
    titles = (line_ends[_HEADER_LINES - 1 : -1 : N_SAMPLES + 1] + 1).tolist()
    found = re.findall(r"# (\S+) chan", b"".join([text[at : at + 16] for at in titles]).decode())
    if len(found) != len(titles):
        return None
    ends = line_ends[_HEADER_LINES:].reshape(-1, N_SAMPLES + 1)[:, 1:]
    eight_bytes_from = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    pairs = eight_bytes_from[ends.ravel() - 8].view("<u2").reshape(-1, 4).T.astype(np.intp, "C")
    hundreds, units, tenths, thousandths, sign = _pair_values()
    # Two digits before the point leave the sign, and any hundreds, to the pair before them.
    signs = sign.take(pairs[1])
    goes_on = signs == 0
    signs = np.where(goes_on, sign.take(pairs[0]), signs)
    size = hundreds.take(pairs[0]) * goes_on + units.take(pairs[1])
    size += tenths.take(pairs[2]) + thousandths.take(pairs[3])
    if np.isnan(size).any() or not (np.abs(signs) == 1).all():
        return None
    return tuple(found), (signs * size / np.float32(1000)).reshape(ends.shape)


@cache
def _pair_values() -> np.ndarray:
    """What each pair of characters is worth, in thousandths, at each place of ``-ddd.ddd``."""
    tables = np.full((5, 1 << 16), np.nan, np.float32)
    hundreds, units, tenths, thousandths, sign = tables
    hundreds[:] = 0

    def code(pair: str) -> int:
        return int.from_bytes(pair.encode(), "little")

    sign[code(" -")] = -1
    for digit in range(10):
        tenths[code(f".{digit}")] = 100 * digit
        sign[code(f"{digit} ")] = 1
        for mark, direction in ((" ", 1), ("-", -1)):
            pair = code(f"{mark}{digit}")
            hundreds[pair], units[pair], sign[pair] = 100_000 * digit, 1000 * digit, direction
    for number in range(100):
        pair = code(f"{number:02}")
        units[pair], thousandths[pair], sign[pair] = 1000 * number, number, 0
    return tables
