"""Searches written in Python, and the example of one."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from support.command import CHANCEZERO, succeed
from support.python_games import Darts

import chancezero
from chancezero.agents import Agent, agent_name, search_type
from chancezero.evaluation.play import play
from chancezero.models import BuiltinModel, FunctionModel

EXAMPLES = Path(__file__).parents[2] / "examples"
GAME = "2048-2x2"
SCORE = BuiltinModel("score")


@pytest.fixture
def gumbel(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return search_type("gumbel:Gumbel")


class TwoMoves(chancezero.Search):
    def search(self, roots):
        rows, moves = np.nonzero(roots.legal)
        leaves, rewards, parents, chances = roots[rows].outcomes(moves)
        q = np.zeros(roots.legal.shape)
        np.add.at(q, (rows[parents], moves[parents]), chances * (rewards + leaves.values()))
        return chancezero.Decision(q)


@dataclass
class Scripted(chancezero.Search):
    script: object

    def search(self, roots):
        return self.script(roots)


@pytest.mark.parametrize("model", ["score", "heuristic"])
def test_two_moves_in_python_are_expectimax(model):
    data = chancezero.play(chancezero.Agent(TwoMoves, model, game="2048-3x3"), games=1, seed=1)
    theirs = chancezero.Agent("expectimax", model, game="2048-3x3", depth=2)
    loaded, states = theirs.model._loaded, data["state"][:50]
    expected = theirs.search.analyse(loaded.game, loaded, states)
    np.testing.assert_allclose(np.nan_to_num(data["q"][:50]), expected.q, rtol=1e-5)
    found = TwoMoves().analyse(loaded.game, loaded, states)
    np.testing.assert_allclose(found.q, expected.q, rtol=1e-5)
    assert (found.depth == 2).all()


def test_steps_are_samples_of_the_outcomes():
    def script(roots):
        move = roots.legal[0].argmax()
        sampled, _ = roots[np.zeros(4000, int)].step(np.full(4000, move))
        leaves, _, _, chances = roots[0].outcomes([move])
        shares = [(sampled.packed == each).all(1).mean() for each in leaves.packed]
        np.testing.assert_allclose(shares, chances, atol=0.03)
        assert len(leaves + sampled) == 4000 + len(chances) > 4001
        numbers = sampled.random(3)
        assert numbers.mean() == pytest.approx(0.5, abs=0.02)
        assert len(np.unique(numbers)) == numbers.size
        return chancezero.Decision(roots.evaluate()[0])

    agent = chancezero.Agent(Scripted(script), "score", game=GAME)
    assert agent.act(agent.game.parse("2 2/0 0")) in ("left", "right")


def test_a_game_depends_on_its_seed_and_index_and_counts_its_own_evaluations(gumbel):
    asked = []

    def counting(afterstates):
        asked.append(len(afterstates))
        return afterstates.cells.sum(1)

    agent = Agent(gumbel(sims=8), FunctionModel(counting))
    whole = play(GAME, agent, 1, range(300)).results
    parts = [play(GAME, agent, 1, each).results for each in (range(7), range(7, 300))]
    np.testing.assert_equal(np.concatenate(parts), whole)
    assert (play(GAME, agent, 2, range(7)).results["score"] != parts[0]["score"]).any()
    greedy = Agent(Scripted(lambda roots: chancezero.Decision(roots.evaluate()[0])), SCORE)
    results = play(GAME, greedy, 1, range(300)).results
    np.testing.assert_equal(results["evaluations"], results["moves"])
    assert max(asked) > 256


def test_gumbel_improves_on_its_model(gumbel):
    greedy, searched = (
        play("2048-3x3", Agent(search, SCORE), 0, range(150)).results["score"].mean()
        for search in (search_type("greedy")(), gumbel())
    )
    assert searched > 1.2 * greedy
    assert agent_name(gumbel(sims=4), "score") == "gumbel:Gumbel sims=4 with score"


def test_it_searches_256_actions_with_negative_rewards_and_sampled_draws(gumbel):
    agent = chancezero.Agent(gumbel, "score", game=Darts(), sims=8, considered=256)
    assert agent.act(agent.game.start(0)) == "Spot250"
    data = chancezero.play(agent, games=3)
    assert data["action"].tolist() == [250, 0] * 3
    assert data["q"][0, 250] == pytest.approx(-1, abs=0.1)
    values = agent.model.values([agent.game.start(0)])
    np.testing.assert_equal(values, agent.model.values(data["state"][:1]))
    assert (values[0, 255], np.isnan(values[0, 0])) == (-6, True)


def test_it_sees_a_python_games_own_states(monkeypatch):
    def hold_at_20(roots):
        return chancezero.Decision([[20 - stake, 0.5] for _, stake in roots.states])

    monkeypatch.syspath_prepend(EXAMPLES)
    data = chancezero.play(chancezero.Agent(Scripted(hold_at_20), "score", game="pig:Pig"), 5)
    assert 20 <= data["reward"][data["action"] == 1].min() <= data["reward"].max() <= 25


def test_the_commands_take_it_by_name():
    agent = ["--game", GAME, "--agent", "gumbel:Gumbel", "--model", "score", "sims=4"]
    words = [*CHANCEZERO, "eval", *agent, "--games", "30", "--cpus", "1", "--json"]
    summary = json.loads(succeed(words, EXAMPLES).output)
    assert (summary["agent"], summary["options"]["sims"]) == ("gumbel:Gumbel", 4)
    assert 2 < summary["evaluations_per_move"] < 9
    hint = succeed([*CHANCEZERO, "hint", "--board", "2 2/4 0", *agent], EXAMPLES).output
    assert "gumbel:Gumbel sims=4 with score" in hint


def test_evaluate_takes_an_agent_that_a_script_defines(tmp_path):
    script = f"""
import chancezero, numpy as np
class Last(chancezero.Search):
    def search(self, roots):
        return chancezero.Decision(roots.legal * np.arange(4))
agent = chancezero.Agent(Last(), chancezero.load_model("score", "{GAME}"))
summary = chancezero.evaluate(agent, games=20, cpus=1)
assert np.isclose(20 * summary["mean"], chancezero.play(agent, 20)["reward"].sum())
print(summary["agent"], summary["model"], summary["evaluations_per_move"])
"""
    output = succeed([CHANCEZERO[0], "-c", script], tmp_path).output
    assert output.split() == ["__main__:Last", "score", "0.0"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (lambda roots: 1 / 0, "cannot choose moves: ZeroDivisionError"),
        (lambda roots: roots.legal, "Return chancezero.Decision"),
        (lambda roots: chancezero.Decision(roots.values()), "`q` has the shape"),
        (lambda roots: chancezero.Decision(roots.legal * np.nan), "`q` is not finite"),
        (lambda roots: chancezero.Decision(roots.legal, ["up"] * len(roots)), "column's number"),
        (lambda roots: chancezero.Decision(roots.legal, roots.legal.argmin(1)), "is not legal in"),
        (lambda roots: chancezero.Decision(roots.legal, policy=~roots.legal), "`policy` needs"),
        (lambda roots: roots.step(np.full(len(roots), 256)), "action 256 is not legal"),
    ],
)
def test_a_faulty_search_is_named_with_its_fault(script, cause):
    with pytest.raises(chancezero.UsageError, match=f"Scripted: .*{cause}"):
        play(GAME, Agent(Scripted(script), SCORE), 0, range(20))


def test_the_models_own_error_is_not_blamed_on_the_search():
    with pytest.raises(ZeroDivisionError):
        play(GAME, Agent(TwoMoves(), FunctionModel(lambda _: 1 / 0)), 0, range(2))
