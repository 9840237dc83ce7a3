"""What the timings ran on, and the clock that they share."""

import os
import platform
import subprocess
import sys
import time
from typing import NamedTuple

import joblib
import numpy as np
import threadpoolctl

EVOSIFT = [sys.executable, "-c", "from evosift.cli import main; main()"]
MB_OF_MAXRSS = 1e-6 if sys.platform == "darwin" else 1024e-6
# A child's peak memory starts from its parent's, so commands are started by a small process.
_REPORTER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(code)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    seconds_to_progress: float | None


def command_cost(*arguments, **environment):
    """Run the evosift command in a new process (Unix)."""
    command = [sys.executable, "-c", _REPORTER, *EVOSIFT, *map(str, arguments)]
    started, first_progress, said = time.monotonic(), None, []
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:
        for line in process.stderr:
            said.append(line)
            if first_progress is None and "%" in line:
                first_progress = time.monotonic() - started
        cpu, peak = map(float, process.stdout.read().split())
    if process.returncode:
        sys.exit("".join(said))
    return Cost(time.monotonic() - started, cpu, peak * MB_OF_MAXRSS, first_progress)


def best_seconds(work, repeats=3):
    """Return the shortest of a few runs by the wall clock."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def best_in_turn(*timers, rounds=5):
    """Return each timer's least reading. Taking turns, they meet the same drift in the machine."""
    return np.min([[timer() for timer in timers] for _ in range(rounds)], axis=0)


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
