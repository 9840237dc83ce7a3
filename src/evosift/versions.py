"""The versions that decide a result."""

from importlib.metadata import version

_LIBRARIES = ("evosift", "numpy", "scipy", "numba", "scikit-learn", "pandas")


def library_versions() -> dict[str, str]:
    """Return the installed version of evosift and of each library that it computes with."""
    return {name: version(name) for name in _LIBRARIES}
