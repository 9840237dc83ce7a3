"""Real signals, sent to a real command."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from runs import COMMAND, QUICK_FLAGS, findings

from evosift.results.folder import WORK

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has other signals")
RUN = ["run", "people.csv", *QUICK_FLAGS, "--candidates", "12", "--permutations", "1"]


def stop_midway(how, journal):
    with subprocess.Popen(
        [*COMMAND, *RUN, "--out", "my run", "--resume"], stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and not Path("my run", WORK, journal).exists():
            time.sleep(0.005)
        process.send_signal(how)
        return process.communicate(timeout=60)[1], process.returncode


def test_ctrl_c_and_then_a_kill_resume_to_the_unbroken_result(command):
    said, code = stop_midway(signal.SIGINT, "fold-0.log")
    assert code == 130 and said.endswith("repeat the command with --out 'my run' --resume\n")
    assert stop_midway(signal.SIGKILL, "fold-2.log")[1] == -signal.SIGKILL
    assert command(*RUN, "--out", "my run", "--resume").code == 0
    assert command(*RUN, "--out", "whole").code == 0
    assert findings(Path("my run")) == findings(Path("whole"))


def test_work_that_cannot_be_interrupted_does_not_hold_up_the_end():
    script = """
import os, signal, threading
from evosift.cli.interrupts import ending_promptly
from evosift.workers import Workers

def stubborn(_):
    os.kill(os.getpid(), signal.SIGTERM)
    threading.Event().wait()

with ending_promptly(lambda: None), Workers(1) as workers:
    workers.map(stubborn, [0])"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 143
