"""The trainer compiled for other processors. Numba's target is fixed for a process."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

x86_only = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="this host is not x86"
)

TRAIN = """
from nets.reference import assert_matches_reference
from evosift.nets.compiler import LANES
from evosift.nets.tiles import TILE_ROWS

for vectors in range(1, 6):
    for output, activation in [("linear", "relu"), ("logistic", "tanh"), ("softmax", "sigmoid")]:
        for optimizer, inputs in [("sgd", 13), ("adam", 13), ("sgd", 18), ("adam", 18)]:
            assert_matches_reference(
                101, inputs, output, LANES + 1, hidden=vectors * LANES - 1, activation=activation,
                optimizer=optimizer, batch_size=99, group_lasso=0.01,
            )
print(LANES, TILE_ROWS)
"""

COMPILE_ONLY = """
import numba
from numba import float32, int64
from evosift.nets.compiler import LANES
from evosift.nets.tiles import TILE_ROWS, multiply_forward

floats, indices = float32[::1], int64[::1]
signature = floats, indices, int64, int64, indices, floats, int64, floats
multiply_forward.compile(signature)
lines = multiply_forward.inspect_asm(signature).splitlines()
products = [line for line in lines if "vfmadd" in line]
in_registers = all("zmm" in line and "rsp" not in line for line in products)
print(LANES, TILE_ROWS, len(products) >= 6 * 8 and in_registers)
"""

AS_IF_ARM = """
from numba.core.registry import cpu_target

codegen = cpu_target.target_context.codegen()
codegen.magic_tuple = lambda: ("arm64-apple-darwin", "apple-m1", "+neon")
from evosift.nets.compiler import IS_X86
assert not IS_X86
"""

UNWRITABLE = """
import sys
sys.path.insert(0, sys.argv[1])
from doubling import double
print(double(21), double.stats.cache_path is None)
"""


def run(script, *arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment = inherited | {"PYTHONPATH": str(Path(__file__).parents[1])} | environment
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@x86_only
def test_avx2():
    features = binding.get_host_cpu_features()
    if not all(features.get(name) for name in ("avx2", "fma", "bmi2")):
        pytest.skip("this processor cannot run AVX2 code")
    assert run(TRAIN, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+fma") == "8 (8, 6, 4)"


@x86_only
def test_a_generic_processor():
    assert run(TRAIN, NUMBA_CPU_NAME="generic") == "4 (8, 6, 4)"


@x86_only
def test_avx512_compiles_to_tiles_that_stay_in_registers():
    found = run(COMPILE_ONLY, NUMBA_CPU_NAME="skylake-avx512", NUMBA_CPU_FEATURES="+avx512f")
    assert found == "16 (8, 8, 8) True"


def test_the_tile_for_arm_trains_rightly(tmp_path):
    """The code is the host's own, with Arm's lanes and registers and no x86 mode switch."""
    assert run(AS_IF_ARM + TRAIN, NUMBA_CACHE_DIR=str(tmp_path)) == "4 (8, 8, 8)"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep their cache elsewhere")
def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    source = "from evosift.nets.compiler import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    (tmp_path / "doubling.py").write_text(source)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file where a folder is needed stops even the superuser
    found = run(UNWRITABLE, str(tmp_path), HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert found == "42 True"
