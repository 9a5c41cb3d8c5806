import pytest
from support.games_played import Commands


@pytest.fixture
def commands(capsys, tmp_path, monkeypatch) -> Commands:
    """They run in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Commands(capsys)
