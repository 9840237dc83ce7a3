"""The cache of trials, which can be kept in a file so that a search resumes where it stopped."""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from evosift.search.contracts import Candidate, Trial


def trial_key(candidate: Candidate, fold: int) -> str:
    """Name a trial by what is really trained, so that different genomes can share it."""
    digest = hashlib.blake2b(np.packbits(candidate.mask_for(fold)).tobytes(), digest_size=16)
    digest.update(f"{fold} {sorted(candidate.settings.items())!r}".encode())
    return digest.hexdigest()


class Journal:
    """Trials by key, for one evaluator. With a path, each is appended to it as a line of JSON.

    A search is decided by its seed and its trials, so running it again over its journal replays
    it through the strategy and trains only what is missing.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.trials: dict[str, Trial] = {}
        self._path = path
        if path is not None and path.exists():
            for line in path.read_bytes().splitlines():
                checksum, _, text = line.partition(b" ")
                if text and checksum == _checksum(text):  # a kill or a full disk tears a line
                    key, metrics, *arrays = json.loads(text)
                    self.trials[key] = Trial(metrics, *map(_unpack, arrays))

    def record(self, trials: Mapping[str, Trial]) -> None:
        """Keep new trials."""
        self.trials.update(trials)
        if self._path is None or not trials:
            return
        with self._path.open("ab") as file:
            for key, trial in trials.items():
                entry = [key, trial.metrics, _pack(trial.reliance), _pack(trial.logits)]
                text = json.dumps(entry).encode()
                file.write(b"\n" + _checksum(text) + b" " + text)


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)


def _pack(array: np.ndarray | None) -> list | None:
    if array is None:
        return None
    return [array.shape, base64.b64encode(array.astype("<f4").tobytes()).decode()]


def _unpack(packed: list | None) -> np.ndarray | None:
    if packed is None:
        return None
    return np.frombuffer(base64.b64decode(packed[1]), "<f4").reshape(packed[0])
