"""A compiled parser for the text of a UCI trial. It lets threads run side by side."""

import numpy as np

from evosift.jit import compile_cached

_NEWLINE, _SPACE, _HASH, _MINUS, _POINT, _ZERO = b"\n #-.0"


def _scan(text: np.ndarray, microvolts: np.ndarray, names: np.ndarray) -> int:
    """Parse lines of ``trial channel sample voltage``, passing over comments and blank lines.

    ``text`` is bytes that end in a newline. Voltages overwrite ``microvolts`` (channels, samples)
    in order, and each channel's name the start of its row of ``names``. Return the number of
    samples read, or -1 at a line that is malformed, out of order or one too many.
    """
    n_channels, n_samples = microvolts.shape
    channel = sample = 0
    one = np.uint64(1)  # unsigned indices spare a check for negative ones
    at = np.uint64(0)
    while at < len(text):
        if text[at] != _HASH and text[at] > _SPACE:
            if channel == n_channels:
                return -1
            for _ in range(2):
                start = at
                while text[at] > _SPACE:
                    at += one
                if text[at] == _NEWLINE:
                    return -1
                at += one
            if sample == 0:
                for letter in range(min(at - start, names.shape[1] - 1)):
                    names[channel, letter] = text[np.int64(start) + np.int64(letter)]
            stated = 0
            while _ZERO <= text[at] <= _ZERO + 9:
                stated = 10 * stated + text[at] - _ZERO
                at += one
            if stated != sample or text[at] != _SPACE:
                return -1
            negative = text[at + one] == _MINUS
            at += one + np.uint64(negative)
            start, digits, divisor = at, 0, 1.0
            while _ZERO <= text[at] <= _ZERO + 9:
                digits = 10 * digits + text[at] - _ZERO
                at += one
            at += np.uint64(text[at] == _POINT)
            while _ZERO <= text[at] <= _ZERO + 9:
                digits = 10 * digits + text[at] - _ZERO
                divisor *= 10
                at += one
            if not 0 < at - start < 18 or text[at] > _SPACE:
                return -1
            microvolts[channel, sample] = digits * (1 - 2 * negative) / divisor
            sample += 1
            if sample == n_samples:
                channel, sample = channel + 1, 0
        while text[at] != _NEWLINE:
            at += one
        at += one
    return channel * n_samples + sample


scan = compile_cached(_scan, nogil=True, error_model="numpy")
