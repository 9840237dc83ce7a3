import errno
import shutil
from pathlib import Path

import pytest
from runs import QUICK, contents, findings, people
from scipy import stats

import evosift
from evosift import EvosiftError
from evosift.evidence import nested
from evosift.results.folder import WORK, claim
from evosift.search.journal import Journal
from evosift.search.net_evaluator import NetEvaluator
from evosift.studies.listener import Listener


def run(out, frame=None, **options):
    frame = people() if frame is None else frame
    return evosift.study(frame, "outcome", out=out, **{"group": "subject", **QUICK, **options})


class Interrupter(Listener):
    def __init__(self, share=0.5):
        self.share = share

    def progress(self, share, stage):
        if share >= self.share:
            raise KeyboardInterrupt


def interrupt(out, share=0.5, **options):
    with pytest.raises(KeyboardInterrupt):
        run(out, listener=Interrupter(share), **options)


@pytest.fixture
def trials(monkeypatch):
    """An entry for each candidate that a search trains on a fold."""
    trained, evaluate = [], NetEvaluator.evaluate

    def counting(self, candidates, fold):
        trained.extend(candidates)
        return evaluate(self, candidates, fold)

    monkeypatch.setattr(NetEvaluator, "evaluate", counting)
    return trained


def test_a_resumed_run_is_the_unbroken_one_and_trains_only_what_is_missing(tmp_path, trials):
    run(tmp_path / "whole")
    in_all = len(trials)
    interrupt(tmp_path / "broken")
    kept = sum(
        len(Journal(path).fold_scores) for path in (tmp_path / "broken" / WORK).glob("*.log")
    )
    assert 0 < kept < in_all
    with pytest.raises(EvosiftError, match=r"no finished run.*--resume"):
        evosift.load(tmp_path / "broken")
    with pytest.raises(EvosiftError, match="Pass --resume"):
        run(tmp_path / "broken")
    trials.clear()
    run(tmp_path / "broken", resume=True, n_jobs=2)
    assert len(trials) == in_all - kept
    assert findings(tmp_path / "broken") == findings(tmp_path / "whole")
    assert not [path for path in contents(tmp_path / "broken") if WORK in path.parts]
    assert not list((tmp_path / "broken").rglob(".*"))
    figures = contents(tmp_path / "whole" / "figures")
    assert figures and contents(tmp_path / "broken" / "figures") == figures


@pytest.mark.usefixtures("plain_report")
def test_a_kill_between_any_two_final_files_can_be_resumed(tmp_path, monkeypatch, trials):
    whole, replace, states = tmp_path / "whole", Path.replace, []

    def copy_then_replace(self, target):
        states.append(shutil.copytree(whole, tmp_path / f"killed-{len(states)}"))
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_replace)
        run(whole)
    just_finished = shutil.copytree(states[-1], tmp_path / "just-finished")
    (just_finished / WORK / "drafts" / "results.json").replace(just_finished / "results.json")
    trials.clear()
    for state in [*states[1::7], states[-1], just_finished]:
        assert (state / "results.json").exists() == (state == just_finished)
        run(state, resume=True)
        assert findings(state) == findings(whole)
        assert contents(state).keys() == contents(whole).keys()
    assert not trials


@pytest.mark.parametrize("victim", ["fold-2.log", "held_out.csv", "results.draft"])
@pytest.mark.usefixtures("plain_report")
def test_a_full_disk_is_named_and_can_be_resumed(tmp_path, monkeypatch, victim):
    open_file = Path.open

    def open_on_full_disk(self, mode="r", *rest, **more):
        if self.name == victim and mode not in ("r", "rb"):
            with open_file(self, "ab") as file:
                file.write(b'\n0badc0de ["torn')
            raise OSError(errno.ENOSPC, "No space left on device")
        return open_file(self, mode, *rest, **more)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_on_full_disk)
        with pytest.raises(EvosiftError, match=r"No space left on device.*--resume"):
            run(tmp_path / "full")
    run(tmp_path / "full", resume=True)
    run(tmp_path / "whole")
    assert findings(tmp_path / "full") == findings(tmp_path / "whole")


def test_resuming_a_finished_run_shows_it_and_touches_nothing(tmp_path, trials):
    first = run(tmp_path)
    before = contents(tmp_path)
    trials.clear()
    assert repr(run(tmp_path, resume=True)) == repr(first)
    with pytest.raises(EvosiftError, match="already holds a finished run"):
        run(tmp_path)
    with pytest.raises(EvosiftError, match=r"another study.*--seed \(it was 0\)"):
        run(tmp_path, resume=True, random_state=1)
    assert contents(tmp_path) == before and not trials


def test_changed_data_settings_or_versions_are_refused(tmp_path, monkeypatch):
    train, test = people()[:60], people()[60:]
    given = {"frame": train, "test": test}
    interrupt(tmp_path, **given)
    before = contents(tmp_path)
    for change, named in [
        ({"frame": train.assign(signal=train.signal.mask(train.index == 3, 9.0))}, "the data"),
        ({"frame": train.assign(subject="p" + train.subject)}, "the data"),
        ({"test": test.assign(noise=test.noise + 1)}, "the data"),
        ({"frame": people()[:62], "test": people()[62:]}, "the data"),
        ({"ignore": "noise"}, "--ignore"),
        ({"always_keep": "noise"}, "--keep"),
        ({"n_candidates": 4}, r"--candidates \(it was 3\)"),
    ]:
        with pytest.raises(EvosiftError, match=f"cannot be resumed.*{named}"):
            run(tmp_path, resume=True, **given | change)
    with monkeypatch.context() as patch:
        patch.setattr("evosift.versions.version", lambda name: "0.0")
        with pytest.raises(EvosiftError, match="version of numba"):
            run(tmp_path, resume=True, **given)
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("plain_report")
def test_a_distribution_is_known_by_its_parameters(tmp_path):
    interrupt(tmp_path, space={"learning_rate": stats.uniform(0.01, 0.02)})
    with pytest.raises(EvosiftError, match="--space"):
        run(tmp_path, resume=True, space={"learning_rate": stats.uniform(0.01, 0.03)})
    run(tmp_path, resume=True, space={"learning_rate": stats.uniform(0.01, 0.02)})


@pytest.mark.usefixtures("plain_report")
def test_a_timed_run_keeps_its_count_when_resumed_and_that_count_repeats_it(tmp_path, monkeypatch):
    timed = {"max_time": 3600, "n_candidates": 12}
    with monkeypatch.context() as patch:
        patch.setattr(nested, "affordable", lambda *seconds: 4)
        interrupt(tmp_path / "timed", 0.6, **timed)
    assert run(tmp_path / "timed", resume=True, **timed).summary["search"]["candidates"] == 4
    settings = (tmp_path / "timed" / "settings.toml").read_text()
    assert "candidates = 4" in settings and "time =" not in settings
    run(tmp_path / "counted", n_candidates=4)
    assert findings(tmp_path / "timed") == findings(tmp_path / "counted")


@pytest.mark.parametrize("seconds", [1e-3, 1.5])
def test_however_short_the_time_the_winner_was_scored_on_every_fold(seconds):
    timed = run(None, max_time=seconds, n_candidates=None, rank_inputs=True)
    history = timed.tables["history"]
    assert history.loc[history["fitness"].idxmax(), "folds"] == 5
    if not timed.summary["search"]["searches_cut_short"]:
        counted = run(None, n_candidates=timed.summary["search"]["candidates"], rank_inputs=True)
        assert (counted.score, counted.rankings) == (timed.score, timed.rankings)


def test_progress_shows_at_once_and_a_slow_table_keeps_to_its_time(monkeypatch):
    """The clock is our own: each network takes 50 ms, as on a very long table."""
    now, shown, evaluate = [0.0], [], NetEvaluator.evaluate

    def slowly(self, candidates, fold):
        now[0] += 0.05 * len(candidates)
        return evaluate(self, candidates, fold)

    class Watching(Listener):
        def progress(self, share, stage):
            shown.append(now[0])

    monkeypatch.setattr(NetEvaluator, "evaluate", slowly)
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    result = run(None, max_time=60, n_candidates=None, listener=Watching())
    assert shown[0] == 0 and 20 < now[0] <= 60
    assert result.summary["search"]["searches_cut_short"] == 0


@pytest.mark.parametrize(("left", "expected"), [(62, 20), (37, 10), (1, 1)])
def test_the_count_falls_to_what_the_time_left_affords(left, expected):
    assert nested.affordable(20, searching=10, fixed=2, n_fits=6, left=left) == expected


@pytest.mark.parametrize(
    "mistake",
    [{"group": "subjet"}, {"fitness": "acuracy"}, {"space": {"hiden": [4]}}, {"n_jobs": 0}],
)
def test_a_refused_run_leaves_nothing_behind(tmp_path, mistake):
    with pytest.raises(EvosiftError):
        run(tmp_path / "new" / "run", **mistake)
    assert not contents(tmp_path)


def test_a_folder_that_cannot_be_written_is_refused_before_the_table_is_read(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(EvosiftError, match="Cannot write to"):
        run(tmp_path / "file" / "run", tmp_path / "no such table.csv")
    with pytest.raises(EvosiftError, match="is a file"):
        run(tmp_path / "file")
    with pytest.raises(EvosiftError, match="not empty"):
        run(tmp_path, resume=True)
    assert contents(tmp_path) == {Path("file"): b"mine"}


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claim(tmp_path):
        for resume in (False, True):
            with pytest.raises(EvosiftError, match="Another run is using"):
                run(tmp_path, resume=resume)


@pytest.mark.usefixtures("plain_report")
def test_saving_overwrites_nothing_and_can_be_tried_again(tmp_path, monkeypatch):
    result, replace = run(None), Path.replace

    def fail_at_the_end(self, target):
        if target == tmp_path / "saved" / "results.json":
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", fail_at_the_end)
        result.save(tmp_path / "saved")
    result.save(tmp_path / "saved")
    assert evosift.load(tmp_path / "saved").summary == result.summary
    interrupt(tmp_path / "unfinished")
    before = contents(tmp_path)
    for taken in (tmp_path / "saved", tmp_path / "unfinished", tmp_path):
        with pytest.raises(EvosiftError, match=r"[Cc]hoose"):
            result.save(taken)
    assert contents(tmp_path) == before
