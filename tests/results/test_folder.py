from pathlib import Path

import pytest

from evosift.errors import RunStopped
from evosift.results.folder import STUDY_FILE, WORK, claim, drafting

NAMES = ["settings.toml", "tables/scores.csv", "results.json"]


def finish(folder, text):
    with claim(folder, resume=True), drafting(folder) as drafts:
        (drafts / "tables").mkdir()
        for name in NAMES:
            (drafts / name).write_text(f"{text} {name}")


@pytest.fixture
def unfinished(tmp_path):
    (tmp_path / WORK).mkdir()
    (tmp_path / WORK / STUDY_FILE).write_text("{}")
    return tmp_path


@pytest.mark.parametrize("name", NAMES[:2])
def test_resuming_keeps_a_file_of_the_users_and_the_work(unfinished, name):
    theirs = unfinished / name
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("mine")
    with pytest.raises(RunStopped, match=f"{theirs.name}.*--resume"):
        finish(unfinished, "ours")
    assert theirs.read_text() == "mine"
    theirs.rename(unfinished / "kept")
    finish(unfinished, "ours")
    assert (theirs.read_text(), (unfinished / "kept").read_text()) == (f"ours {name}", "mine")


@pytest.mark.parametrize("is_edited", [False, True])
def test_files_of_an_interrupted_move_are_replaced_unless_edited(
    unfinished, monkeypatch, is_edited
):
    move = Path.replace

    def stop_before_the_last(draft, place):
        if draft.name == "results.json":
            raise KeyboardInterrupt
        return move(draft, place)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop_before_the_last)
        finish(unfinished, "first")
    if is_edited:
        (unfinished / "settings.toml").write_text("mine")
        with pytest.raises(RunStopped, match=r"settings\.toml"):
            finish(unfinished, "second")
    else:
        finish(unfinished, "second")
        assert (unfinished / "settings.toml").read_text() == "second settings.toml"
