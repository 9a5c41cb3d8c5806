import numpy as np
import pytest

from chancezero.agents import Agent
from chancezero.errors import UsageError
from chancezero.evaluation.backlog import Backlog
from chancezero.evaluation.play import play
from chancezero.evaluation.sweeps.store import GameStore
from chancezero.models import BuiltinModel
from chancezero.searches.runner import Random


def games(first, end):
    return play("2048-2x2", Agent(Random(), BuiltinModel("score")), 0, range(first, end))


@pytest.fixture
def store(tmp_path):
    store = GameStore(tmp_path / "cell.games")
    store.append(games(0, 10), {})
    return store


def test_games_come_back_in_order_up_to_the_first_gap(store):
    store.append(games(15, 20), {})
    assert store.missing(25) == [range(10, 15), range(20, 25)]
    assert len(store.read(25)) == 10
    store.append(games(8, 15), {})
    assert store.read(18)["score"].tolist() == games(0, 18).results["score"].tolist()


def test_a_file_cut_anywhere_loses_only_the_record_that_was_cut(store):
    content = store.path.read_bytes()
    start = content.index(b"\n") + 1
    size = (len(content) - start) // 10
    for length in range(len(content)):
        store.path.write_bytes(content[:length])
        assert store.missing(10) == [range(max(0, length - start) // size, 10)]
    store.append(games(9, 12), {})
    assert store.read(12)["score"].tolist() == games(0, 12).results["score"].tolist()


def test_garbled_records_and_a_tail_of_zeros_count_as_not_played(store):
    content = bytearray(store.path.read_bytes())
    size = (len(content) - content.index(b"\n") - 1) // 10
    content[-3 * size + 14] ^= 1
    store.path.write_bytes(content + bytes(5 * size))
    assert store.missing(10) == [range(7, 8)]
    assert store.read(1)["score"][0] == games(0, 1).results["score"][0]


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [(b'"format_version": 1', b'"format_version": 2', "Upgrade"), (b"{", b"?", "Delete it")],
)
def test_a_file_of_another_kind_is_refused_and_kept(store, old, new, advice):
    store.path.write_bytes(content := store.path.read_bytes().replace(old, new, 1))
    with pytest.raises(UsageError, match=advice):
        store.append(games(10, 11), {})
    assert store.path.read_bytes() == content


def test_the_games_share_their_tasks_time(tmp_path):
    store, scores = GameStore(tmp_path / "cell.games"), games(0, 50)
    store.append(scores, {})
    assert store.read(50)["seconds"].sum() == pytest.approx(scores.seconds, rel=1e-4)


def test_a_backlog_hands_out_each_missing_game_once():
    backlog, taken = Backlog([range(3, 5), range(9, 9), range(100, 9000)]), []
    while backlog.left:
        taken.append(indices := backlog.take(2))
        backlog.note(len(indices), len(indices) / 1000)
    assert np.concatenate(taken).tolist() == [3, 4, *range(100, 9000)]
    assert max(map(len, taken)) == 1000  # a second's worth


def test_a_gpu_gets_full_batches_unless_another_would_get_none():
    assert len(Backlog([range(5000)], least=1024).take(1)) == 1024
    assert len(Backlog([range(600)], least=1024).take(2)) == 300
