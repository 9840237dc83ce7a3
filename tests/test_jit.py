"""Whatever happens to the disk cache, a function compiles and gives the right answer."""

import errno
import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import config
from numba.core.registry import cpu_target

from evosift import jit
from evosift.cli.compiling import on_first_compile

SOURCE = """
from pathlib import Path
from evosift.jit import compile_cached

def halve(x):
    return x / 2

halve = compile_cached(halve, [Path(__file__).with_name("callee.py")])
"""

# No process saves until all have looked in the cache and compiled.
RACER = """
import sys
from numba.core import event

class Wait(event.Listener):
    def on_start(self, _):
        pass

    def on_end(self, _):
        print("compiled", flush=True)
        sys.stdin.readline()

sys.path.insert(0, sys.argv[1])
from halving import halve
with event.install_listener("numba:compile", Wait()):
    print(halve({"int": int, "float": float}[sys.argv[2]](3)))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    config.reload_config()
    yield tmp_path / "cache"
    monkeypatch.undo()
    config.reload_config()


@pytest.fixture
def fresh(tmp_path, folder, monkeypatch):
    """Give the function as a new process would find it."""
    (tmp_path / "halving.py").write_text(SOURCE)
    (tmp_path / "callee.py").touch()

    def load():
        jit._first_digest.cache_clear()
        sys.modules.pop("halving", None)
        return importlib.import_module("halving").halve

    monkeypatch.syspath_prepend(tmp_path)
    yield load
    del sys.modules["halving"]


def is_loaded(halve, number=3):
    assert halve(number) == number / 2
    return not halve.stats.cache_misses


def notice(halve):
    said = []
    with on_first_compile(said.append):
        assert halve(3) == 1.5
    return "".join(said)


def test_a_function_is_compiled_once_and_says_so(fresh):
    assert notice(fresh()).endswith("Later runs skip this.")
    assert notice(fresh()) == ""


def test_each_signature_has_its_own_code(fresh):
    assert [is_loaded(fresh(), number) for number in (3, 3.0, 3, 3.0)] == [False, False, True, True]


def test_arrays_of_another_layout_have_their_own_code(fresh):
    values = np.arange(6.0)
    for array in (values, values[::2], values, values[::2]):
        assert fresh()(array).tolist() == (array / 2).tolist()


@pytest.mark.parametrize("edited", ["halving.py", "callee.py"])
def test_an_edit_compiles_again(fresh, tmp_path, edited):
    fresh()(3)
    with (tmp_path / edited).open("a") as file:
        file.write("# edited")
    assert not is_loaded(fresh())


def test_another_processor_compiles_again(fresh, monkeypatch):
    fresh()(3)
    codegen = cpu_target.target_context.codegen()
    monkeypatch.setattr(codegen, "magic_tuple", lambda: ("other", "processor", ""))
    assert not is_loaded(fresh())


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-100], lambda old: old[:500] + bytes(64) + old[564:]],
    ids=["emptied", "cut short", "overwritten"],
)
def test_a_damaged_file_is_replaced(fresh, folder, damage):
    fresh()(3)
    [file] = folder.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [is_loaded(fresh()) for _ in range(2)] == [False, True]


def test_a_file_that_cannot_be_unpickled_is_passed_over(fresh, folder):
    fresh()(3)
    [file] = folder.rglob("*.nbc")
    file.write_bytes(jit._checksum(file.name, b"nonsense") + b"\nnonsense")
    assert [is_loaded(fresh()) for _ in range(2)] == [False, True]


def test_code_under_another_signatures_name_is_not_run(fresh, folder):
    fresh()(3)
    [for_integers] = folder.rglob("*.nbc")
    fresh()(3.0)
    [for_floats] = set(folder.rglob("*.nbc")) - {for_integers}
    shutil.copy(for_integers, for_floats)
    assert not is_loaded(fresh(), 3.5)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_disk_that_stops_taking_writes_is_still_read(fresh, folder, monkeypatch, code):
    def fail(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(code, "cannot write")

    fresh()(3.0)
    before, halve = set(folder.rglob("*")), fresh()
    monkeypatch.setattr(Path, "write_bytes", fail)
    assert "Set NUMBA_CACHE_DIR" in notice(halve)
    assert set(folder.rglob("*")) == before
    assert is_loaded(fresh(), 3.0)


def test_a_folder_that_vanishes_is_made_again(fresh, folder):
    halve = fresh()
    halve(3)
    shutil.rmtree(folder)
    assert halve(3.0) == 1.5
    assert is_loaded(fresh(), 3.0)


def test_a_file_in_place_of_the_folder_stops_nothing(fresh, folder):
    halve = fresh()
    folder.touch()
    assert "Set NUMBA_CACHE_DIR" in notice(halve)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep their cache elsewhere")
def test_the_home_folder_serves_where_the_install_cannot(fresh, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    config.reload_config()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    (tmp_path / "__pycache__").touch()
    assert [is_loaded(fresh()) for _ in range(2)] == [False, True]
    assert len([*(tmp_path / "home").rglob("*.nbc")]) == 1


def test_processes_that_write_at_once_leave_every_signature_right(fresh, tmp_path):
    command = [sys.executable, "-c", RACER, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([*command, kind], **pipes) for kind in ("int", "float", "float")]
    assert [racer.stdout.readline() for racer in racers] == ["compiled\n"] * 3
    for racer in racers:
        print(file=racer.stdin, flush=True)
    assert [racer.communicate()[0] for racer in racers] == ["1.5\n"] * 3
    assert is_loaded(fresh(), 3)
    assert is_loaded(fresh(), 3.5)
