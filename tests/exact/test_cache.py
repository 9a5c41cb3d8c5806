import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from chancezero.exact.cache import cache_path, cached
from chancezero.exact.solving import solve
from chancezero.files import cache_folder
from chancezero.rules import Rules, Variant

SMALL = Variant("2048-2x2")
OTHER = Variant("2048-2x2", Rules(four_probability=0.5))


@pytest.fixture
def solved():
    return []


@pytest.fixture
def get(solved):
    def get(variant=SMALL):
        return cached(variant, lambda: solved.append(variant) or solve(variant))

    return get


def test_each_game_and_its_rules_are_solved_once(get, solved, capsys):
    first, other, again = get(), get(OTHER), get()
    assert get(OTHER).value == other.value != first.value == again.value
    assert again.entries.tobytes() == first.entries.tobytes()
    assert not again.entries.flags.writeable  # mapped
    assert solved == [SMALL, OTHER]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("variant", "signature"),
    [(SMALL, 4286637439), (Variant("2048-3x3", Rules(win_tile=8)), 1064885041)],
)
def test_stored_keys_keep_their_meaning(variant, signature):
    """If they must change, so must the format's version."""
    solution = solve(variant, quiet=True)
    keys = solution.entries.view(np.uint32)[::2]
    assert zlib.crc32(solution.starts.tobytes() + keys.tobytes()) == signature


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-40],
        lambda content: content[:-300] + bytes([content[-300] ^ 1]) + content[-299:],
        lambda content: cache_path(OTHER).read_bytes(),
    ],
    ids=["empty", "cut short", "one bit", "other rules"],
)
def test_a_damaged_file_is_replaced(damage, get, solved, capsys):
    whole = get(), get(OTHER)
    cache_path(SMALL).write_bytes(damage(cache_path(SMALL).read_bytes()))
    for _ in range(2):
        assert get().entries.tobytes() == whole[0].entries.tobytes()
    assert solved == [SMALL, OTHER, SMALL]
    assert capsys.readouterr().err.count("solved again") == 1


@pytest.mark.parametrize("blocked", ["folder", "file"])
def test_a_cache_that_cannot_be_written_costs_a_warning(blocked, get, capsys):
    if blocked == "folder":
        cache_folder().parent.mkdir(parents=True)
        cache_folder().touch()
    else:
        cache_path(SMALL).mkdir(parents=True)
    assert get().value == pytest.approx(66.964149457)
    assert "not kept. Set XDG_CACHE_HOME" in capsys.readouterr().err


def test_of_several_at_once_one_solves():
    solved, second_solver = [], threading.Event()

    def slowly():
        solved.append(SMALL)
        if len(solved) > 1:
            second_solver.set()
        second_solver.wait(0.2)
        return solve(SMALL)

    with ThreadPoolExecutor(4) as threads:
        values = set(threads.map(lambda _: cached(SMALL, slowly).value, range(4)))
    assert (len(values), len(solved)) == (1, 1)


def test_the_folder_follows_xdg(monkeypatch, tmp_path):
    usual = cache_folder()
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert cache_folder() == usual
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "chancezero"
