"""A listing in Zheng's format, in which the mid-term mark alone drives the final one."""

import numpy as np

HEADER = "Regno Crse/Prog S ES Tutgroup lab2 tutass lab4 h1 h2 lab7 p1 f1 mid lab10 final"
TITLE = ["   Marks, first session", "   Sorted by student number", "", HEADER, "-" * 70]


def students(count=100):
    rng, lines = np.random.default_rng(0), []
    for number in range(count):
        tops = (3, 5, 3, 20, 20, 3, 20, 20, 45, 3)
        marks = [f"{rng.uniform(0, top):.1f}" if rng.random() > 0.2 else "." for top in tops]
        marks[8] = f"{(mid := rng.uniform(5, 45)):.1f}"
        final = "." if number == 3 else f"{2 * mid + rng.normal(4, 2):.0f}"
        course, status = rng.choice(["3400", "3971", "1000"]), rng.choice(["F", "FS"])
        group = "?" if number % 20 == 1 else rng.choice(["T1-ab", "T2-cd"])
        fields = [f"{170_001 + 977 * number:07d}", course, str(rng.integers(1, 5)), status, group]
        lines.append("  ".join([*fields, *marks, final]))
    return lines


def write(path, lines=None):
    path.write_text("\n".join(lines or [*TITLE, *students()]) + "\n")
    return path
