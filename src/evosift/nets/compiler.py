"""What Numba compiles for, and the one decorator that compiles and caches a kernel."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba import extending
from numba.core.registry import cpu_target

from evosift.jit import compile_cached

# Without its runtime Numba cannot allocate, and so counts no references: each count is atomic.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}

_PROBE = """
define void @probe(<16 x float>* %place) {
  %value = load <16 x float>, <16 x float>* %place
  %square = fmul <16 x float> %value, %value
  store <16 x float> %square, <16 x float>* %place
  ret void
}
"""


def _vector_unit() -> tuple[int, int, bool]:
    """Return float32 lanes, vector registers, and whether the target is x86.

    Numba's target need not be the host, and a processor's name implies features that are not
    listed, so look at the registers in a line of code compiled for it.
    """
    triple, processor, features = cpu_target.target_context.codegen().magic_tuple()
    if not triple.startswith("x86"):
        return 4, 32, False
    machine = binding.Target.from_triple(triple).create_target_machine(processor, features)
    assembly = machine.emit_assembly(binding.parse_assembly(_PROBE))
    if "zmm" in assembly:
        return 16, 32, True
    return 8 if "ymm" in assembly else 4, 16, True


LANES, REGISTERS, IS_X86 = _vector_unit()


def kernel(function: Callable[..., Any], nogil: bool = True) -> Any:
    """Compile a function that Python calls. Other threads run meanwhile."""
    # Callees and intrinsics are compiled into the kernel, so their files count as its source.
    folders = {Path(inspect.getfile(function)).parent, Path(__file__).parent}
    sources = [file for folder in folders for file in folder.glob("*.py")]
    return compile_cached(function, sources, nogil=nogil, **_OPTIONS)


def brief_kernel(function: Callable[..., Any]) -> Any:
    """Like ``kernel``, for work that is over sooner than the GIL could be handed on and back."""
    return kernel(function, nogil=False)


def intrinsic(function: Callable[..., Any]) -> Any:
    """Numba's own, less its annotation, which counts the typing context as an argument."""
    return extending.intrinsic(function)


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. Skipping its Python entry saves compile time."""
    return numba.njit(function, **_INNER_OPTIONS)


def inlined(function: Callable[..., Any]) -> Any:
    """Like ``routine``, but copied into each caller, where constants remove its branches."""
    return numba.njit(function, forceinline=True, **_INNER_OPTIONS)
