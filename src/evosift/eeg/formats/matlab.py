"""The variables of a MATLAB file of any version."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import scipy  # loads scipy.io only when it is used

from evosift.errors import import_extra

_HDF5 = 2
"""SciPy's number for version 7.3."""


def read_variables(path: Path) -> dict[str, Any]:
    """Return each variable by name, and the fields of a struct as ``struct.field``."""
    if scipy.io.matlab.matfile_version(path, appendmat=False)[0] == _HDF5:
        content = import_extra("pymatreader", "matlab", "Reading MATLAB 7.3 files").read_mat(path)
    else:
        content = scipy.io.loadmat(path, appendmat=False, simplify_cells=True)
    return dict(_flattened(content, ""))


def _flattened(struct: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value
