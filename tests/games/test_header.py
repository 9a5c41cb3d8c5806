"""C++ headers that are refused. tests/manual/test_yahtzee.py compiles one whole."""

import pytest

from chancezero import UsageError, make_game


def test_an_error_is_shown_with_the_users_line_in_an_included_file(tmp_path):
    (tmp_path / "game.hpp").write_text('#include "parts/dice.hpp"\nstruct Game {};\n')
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/dice.hpp").write_text("#pragma once\nint faces = six;\n")
    with pytest.raises(UsageError, match=r"parts/dice.hpp:2:\d+: error.*\n.*int faces = six;"):
        make_game(tmp_path / "game.hpp")


def test_a_missing_file_type_or_compiler_is_named(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="cannot read the game"):
        make_game(path := tmp_path / "game.hpp")
    path.write_text("// struct Game\nstruct Dice { struct Game {}; };")
    with pytest.raises(UsageError, match="has no `struct Game`"):
        make_game(path)
    path.write_text("struct Game {};")
    monkeypatch.setenv("CXX", str(tmp_path / "none"))
    with pytest.raises(UsageError, match=r"needs a C\+\+20 compiler"):
        make_game(path)
