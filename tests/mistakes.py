"""Tables with a planted mistake, and ordinary ones, each of a random size.

Each function returns a frame whose target is ``y``, and the options of its study.
"""

import numpy as np
import pandas as pd

from evosift.config import StudyConfig
from evosift.studies.preparation import prepare

N = 120
PERSON = np.arange(N) // 6


def screened(frame, target="y", **options):
    return prepare(frame, StudyConfig(target=target, **options))


def noise(rng, rows=None, inputs=None):
    rows, inputs = rows or rng.integers(60, 400), inputs or rng.integers(5, 25)
    return pd.DataFrame(rng.normal(size=(rows, inputs)).round(3)).add_prefix("m")


def outcome(rng, latent):
    """Classes or a quantity, at random."""
    return (latent > np.median(latent)).astype(int) if rng.random() < 0.5 else latent.round(2)


def honest(rng, frame, strength=1.0):
    return outcome(rng, strength * (frame.m0 - frame.m1).to_numpy() + rng.normal(size=len(frame)))


def people(rng, spread=None):
    """People can be recognised by their inputs, which say nothing of their outcome."""
    count = rng.integers(20, 80)
    who = np.repeat(np.arange(count), rng.integers(3, 9, count))
    frame = noise(rng, len(who)) * (spread or rng.uniform(0.05, 0.5))
    frame += rng.normal(size=(count, frame.shape[1]))[who]
    latent = rng.normal(size=count)[who] + 0.2 * rng.normal(size=len(who))
    return frame.round(3).assign(y=outcome(rng, latent)), rng.permutation(9000)[who] + 1000


def shuffled(rng, frame):
    return frame.sample(frac=1, random_state=rng).reset_index(drop=True)


def unnamed_subject(rng):
    frame, who = people(rng)
    return shuffled(rng, frame.assign(SEQN=who)), {}


def ignored_subject(rng):
    frame, who = people(rng)
    return shuffled(rng, frame.assign(tag=[f"k{each}" for each in who])), {"ignore": ["tag"]}


def near_copies(rng):
    return shuffled(rng, people(rng, rng.uniform(0.02, 0.25))[0]), {}


def rows_in_runs(rng):
    return people(rng, 0.6)[0], {}


def random_walks(rng):
    frame = noise(rng, rng.integers(150, 900)).cumsum()
    days = pd.date_range("2020-01-01", periods=len(frame))
    return shuffled(rng, frame.assign(y=rng.normal(size=len(frame)).cumsum(), seen=days)), {}


def follow_up(rng):
    frame = noise(rng)
    event, end = rng.exponential(30, len(frame)), rng.uniform(10, 60, len(frame))
    name = rng.choice(["futime", "OS_months", "Follow-up (days)", "time_to_event"])
    return frame.assign(**{name: np.minimum(event, end).round(1)}, y=(event < end) * 1), {}


def formula(rng):
    frame = (50 + 8 * noise(rng)).round(1)
    a, b, c = frame.m1, frame.m3, frame.m4
    ways = [b - a, a + b - c, a / b, 1e4 * a / b**2, 100 * (b - a) / a, (a + b) / c, 2.2 * a]
    return frame.assign(y=ways[rng.integers(len(ways))].round(3)), {}


def recoding(rng):
    frame = noise(rng)
    kind = rng.integers(rng.integers(2, 7), size=len(frame))
    return frame.assign(route=np.array([*"nsewud"])[kind], y=kind % 2), {}


def site(rng):
    frame, count = noise(rng, rng.integers(150, 500)), rng.integers(2, 7)
    where = rng.integers(count, size=len(frame))
    frame += 1.5 * rng.normal(size=(count, frame.shape[1]))[where]
    ill = rng.random(len(frame)) < rng.permutation(np.linspace(0.1, 0.9, count))[where]
    labels = where if rng.random() < 0.5 else np.array([*"abcdefg"])[where]
    return frame.assign(batch=labels, y=ill * 1), {}


def category(rng):
    frame, count = noise(rng), rng.integers(3, 51)
    level = rng.integers(count, size=len(frame))
    latent = rng.normal(size=count)[level] + frame.m0 * rng.random() + rng.normal(size=len(frame))
    return frame.assign(college=[f"c{each}" for each in level], y=outcome(rng, latent)), {}


def sorted_table(rng):
    frame = noise(rng)
    frame += frame[["m0"]].to_numpy() * rng.random(frame.shape[1])
    return frame.assign(y=honest(rng, frame)).sort_values(rng.choice(["y", "m0"])), {}


def dated(rng):
    frame = noise(rng)
    days = pd.Timestamp("2020") + pd.to_timedelta(np.sort(rng.integers(300, size=len(frame))), "D")
    return frame.assign(seen=days, y=honest(rng, frame)), {}


def strong_predictor(rng):
    frame = noise(rng)
    frame["points"] = (10 + 3 * frame.m0 + frame.m1).round()
    return frame.assign(y=outcome(rng, frame.points + 0.7 * rng.normal(size=len(frame)))), {}


def wide(rng):
    rows = rng.integers(20, 100)
    frame = noise(rng, rows, 1500) + rng.normal(size=(rows, 4)) @ rng.normal(size=(4, 1500))
    frame = (frame * 3).round() if rng.random() < 0.5 else frame
    return frame.assign(y=honest(rng, frame)), {}


def twelve_rows(rng):
    frame = noise(rng, 12)
    return frame.assign(y=honest(rng, frame, rng.uniform(0, 2))), {}


def questionnaire(rng):
    frame = noise(rng, None, rng.integers(2, 12))
    frame = (frame + rng.normal(size=(len(frame), 1)) + 3).round().clip(1, 5)
    return frame.assign(y=honest(rng, frame)), {}


def grouped(rng):
    frame, who = people(rng)
    return frame.assign(subject=who, age=who % 50 + 20), {"group": "subject"}


MISTAKES = {
    each.__name__: each
    for each in (unnamed_subject, ignored_subject, near_copies, rows_in_runs, random_walks)
} | {each.__name__: each for each in (follow_up, formula, recoding, site)}
ORDINARY = {
    each.__name__: each
    for each in (category, sorted_table, dated, strong_predictor, wide, twelve_rows)
} | {each.__name__: each for each in (questionnaire, grouped)}
