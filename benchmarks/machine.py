"""What the timings ran on, and the clock that they share."""

import platform
import time

import joblib
import numpy as np
import threadpoolctl


def best_seconds(work, repeats=3):
    """Return the shortest of a few runs by the wall clock."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def blas_gflops():
    """Return one core's rate on a large float32 matrix product."""
    square = np.ones((2000, 2000), np.float32)
    with threadpoolctl.threadpool_limits(1):
        return 2 * len(square) ** 3 / best_seconds(lambda: square @ square, 5) / 1e9


def describe():
    """Print the processor, our vector width and the BLAS kernel, which must be its own."""
    from llvmlite import binding

    from evosift.nets.compiler import LANES

    kernels = {each.get("architecture") for each in threadpoolctl.threadpool_info()} - {None}
    print(
        f"{binding.get_host_cpu_name()}, {joblib.cpu_count()} cores, {LANES} float32 lanes, "
        f"Python {platform.python_version()}. BLAS kernel {'/'.join(kernels)}: "
        f"{blas_gflops():.0f} GFLOP/s on one core."
    )
