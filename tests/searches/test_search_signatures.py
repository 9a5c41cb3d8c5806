"""One number for each search and game, which changes only when its moves or its work do.

No net takes part, since a net's last digits depend on the CPU's vector instructions. After a change
that is meant to alter a search, copy the new numbers from the failures.
"""

import zlib

import numpy as np
import pytest

from chancezero.agents import Agent
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.models import open_model
from chancezero.searches.depth import AlphaBeta, Expectimax, Minimax
from chancezero.searches.rollouts import MonteCarlo, Uct
from chancezero.searches.runner import Greedy, Mcts, Policy, Random

GAMES = ("2048", "2048-3x3", "2048-2x2", "take-it-easy", "dice")


def whole_numbers(afterstates):
    cells = afterstates.cells.astype(int)
    return cells @ np.arange(1, cells.shape[1] + 1) % 17


SIGNATURES = [
    (Random(), "score", "ae534db8 77bf89ef ca675904 f73149e7 196dc4ad"),
    (Greedy(), "score", "b7764b21 35a8ed1b d9136a4d 41ff08f5 f5583666"),
    (Greedy(), whole_numbers, "2aa7ef11 3ad1e6c7 30c3d712 df9efd03 21dd9965"),
    (Policy(), whole_numbers, "2aa7ef11 3ad1e6c7 30c3d712 df9efd03 21dd9965"),
    (Mcts(sims=24, endgame=2), "score", "87f83d89 d02fe005 6635b0e4 89600ca9 6042dd5e"),
    (
        Mcts(sims=24, endgame=2, tree="classic"),
        "score",
        "eaea617f ac389a18 42454418 44afb52d 79158a63",
    ),
    (Expectimax(depth=2), whole_numbers, "ae8868d4 34707f55 599041f5 1ed8daa7 f3fcc0cc"),
    (Expectimax(depth=3, width=2), "score", "dce15e58 41ba1eac 37c42a6a 7c4d94a7 58385931"),
    (Expectimax(leaves=300, cutoff=0.01), "score", "7a840323 86f6e0bd f1871a77 521effd8 07ac06f6"),
    (Minimax(depth=2), "score", "db8ab304 1ab5a177 64c56cd6 4b26d8e0 cd7204a0"),
    (AlphaBeta(depth=2), "score", "5bf77af3 730e6042 85dd5736 d51e6467 01249bc6"),
    (MonteCarlo(rollouts=4, horizon=6), "score", "a1734e44 7694cc68 78702008 4c61bc6a b8841201"),
    (Uct(sims=24), "score", "64a3e702 fb410f7d 1050a614 901ca3d7 52d87364"),
    (Uct(sims=8), whole_numbers, "692c4a27 7a16ae4b f73089d2 02c49cbe a3eed652"),
]


def signature(game, search, source):
    """Of three games, and of the analysis of the first one's first positions."""
    model, rules = open_model(source, game), engine_game(game)
    scores = play(game, Agent(search, model), 7, range(3), keep_moves=True)
    actions = scores.moves["action"]
    states, _ = rules.replay(7, 0, actions[:2])
    found = search.analyse(rules, LoadedModel(rules, model), states, seed=7)
    work = [scores.results[column] for column in ("score", "moves", "evaluations")]
    numbers = [actions, *work, found.action, found.nodes, found.leaves]
    return zlib.crc32(np.concatenate(numbers, dtype=np.int64, casting="unsafe").tobytes())


@pytest.mark.parametrize(("search", "model", "expected"), SIGNATURES)
def test_the_search_has_not_changed(search, model, expected):
    found = [f"{signature(game, search, model):08x}" for game in GAMES]
    assert " ".join(found) == expected
