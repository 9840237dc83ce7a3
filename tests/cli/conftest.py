import sys
from types import SimpleNamespace

import pytest
from runs import people

from evosift.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Run ``evosift ...`` in this process, in a new folder that holds ``people.csv``."""
    monkeypatch.chdir(tmp_path)
    people().to_csv("people.csv", index=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["evosift", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stopped.value.code or 0, out=out, err=err)

    return run
