"""The cache of fold scores. Kept in a file, it lets a search resume where it stopped."""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from evosift.search.contracts import Candidate, FoldScore


def fold_score_key(candidate: Candidate, fold: int) -> str:
    """Name a fold score by what is really trained, so that different genomes can share it."""
    digest = hashlib.blake2b(np.packbits(candidate.mask_for(fold)).tobytes(), digest_size=16)
    digest.update(f"{fold} {sorted(candidate.settings.items())!r}".encode())
    return digest.hexdigest()


class Journal:
    """Fold scores by key, for one evaluator. With a path, each is appended to it as a line of JSON.

    A search is decided by its seed and these scores, so running it again over its journal replays
    it through the strategy and trains only what is missing.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.fold_scores: dict[str, FoldScore] = {}
        self._path = path
        if path is not None and path.exists():
            for line in path.read_bytes().splitlines():
                checksum, _, text = line.partition(b" ")
                if text and checksum == _checksum(text):  # a kill or a full disk tears a line
                    key, metrics, *arrays = json.loads(text)
                    self.fold_scores[key] = FoldScore(metrics, *map(_unpack, arrays))

    def record(self, fold_scores: Mapping[str, FoldScore]) -> None:
        """Keep new fold scores."""
        self.fold_scores.update(fold_scores)
        if self._path is None or not fold_scores:
            return
        with self._path.open("ab") as file:
            for key, fold_score in fold_scores.items():
                entry = [
                    key,
                    fold_score.metrics,
                    _pack(fold_score.reliance),
                    _pack(fold_score.logits),
                ]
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
