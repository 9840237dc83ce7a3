"""Stop a run at random moments, resume it, and compare every file with an unbroken run's.

python benchmarks/kills.py [--kills 20] [--signal KILL|INT|TERM] [--candidates 20]
"""

import argparse
import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import machine
import numpy as np
import pandas as pd

COMMAND = [*machine.EVOSIFT, "run"]
TIMED = ("results.json", "report.html")  # they say how long the run took


def write_table(path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 8))).add_prefix("x")
    frame["y"] = frame.x0 + frame.x1 * frame.x2 + rng.normal(size=len(frame)) > 0
    frame.to_csv(path, index=False)


def contents(folder):
    found = {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }
    summary = json.loads(found["results.json"])
    del summary["seconds"], summary["files"]["checksums"]["results.json"]
    return found | dict.fromkeys(TIMED) | {"summary": summary}


def stage(folder):
    if (folder / "results.json").exists():
        return "finished"
    if any(folder.glob("*/drafts")):
        return "writing"
    return f"{len(list(folder.glob('*/*.log')))} journals"


def stop_after(command, seconds, how):
    """Return how long the command took to end once it was signalled."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(seconds)
        signalled = time.monotonic()
        process.send_signal(how)
    return time.monotonic() - signalled


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--signal", choices=["KILL", "INT", "TERM"], default="KILL")
    parser.add_argument("--candidates", default="20")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        table, whole = Path(scratch, "table.csv"), Path(scratch, "whole")
        write_table(table)
        run = [*COMMAND, table, "--target", "y", "--candidates", options.candidates, "--quiet"]
        for out in (Path(scratch, "compiling"), whole):
            started = time.monotonic()
            subprocess.run([*run, "--out", out], check=True, stdout=subprocess.DEVNULL)
        duration, expected = time.monotonic() - started, contents(whole)
        n_same = 0
        moments = np.sort(np.random.default_rng(0).uniform(0, duration, options.kills))
        for number, moment in enumerate(moments):
            out = Path(scratch, str(number))
            delay = stop_after([*run, "--out", out], moment, signal.Signals[f"SIG{options.signal}"])
            reached = stage(out)
            subprocess.run([*run, "--out", out, "--resume"], check=True, stdout=subprocess.DEVNULL)
            found = contents(out)
            other = [name for name in found | expected if found.get(name) != expected.get(name)]
            n_same += not other
            print(f"{moment:5.1f} s  {reached:11} ended in {delay:.2f} s  {other or 'identical'}")
        is_repeatable = contents(Path(scratch, "compiling")) == expected
    print(f"{n_same} of {options.kills} identical. Two unbroken runs agree: {is_repeatable}.")
    sys.exit(n_same < options.kills or not is_repeatable)


if __name__ == "__main__":
    main()
