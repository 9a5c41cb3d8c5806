"""How the commands find the shipped models, whatever their strength."""

import json
from pathlib import Path

import pytest
from support.command import CHANCEZERO, succeed
from support.games_played import SQUARES, TIE_LOG, Commands, random_game
from support.roles import random_model
from support.sweeps import plan_of

from chancezero.configs import agent_choice
from chancezero.configs.agent_choice import prepare_agent
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.launch.catalogue import catalogue
from chancezero.models import MODEL_FILE, load_model, save_model
from chancezero.pretrained import SHIPPED
from chancezero.records import load_record, save_record
from chancezero.rules import Rules, Variant
from chancezero.viewer.commands.advisers import prepare_adviser
from chancezero.viewer.commands.serving import prepare_menu

HINT = ("hint", "--game", "2048", "depth=1", "--board", "2 2 0 0/0 4 0 0/0 0 0 0/8 8 0 16")


@pytest.fixture(autouse=True)
def commands(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Commands(capsys)


def shipped(game, name="pretrained"):
    return load_model(SHIPPED[name][game]).digest()


def opened(game, model, *settings, search="greedy"):
    return prepare_agent(game, search, settings, model)[1].model.digest()


@pytest.mark.parametrize("game", ["2048", "take-it-easy"])
def test_pretrained_is_the_default_unless_the_search_has_its_own(game):
    assert opened(game, None) == opened(game, "pretrained") == shipped(game)
    assert opened(game, None, search="uct") is None
    for adviser in (
        prepare_adviser(game, None, [], None, seconds=1),
        prepare_menu(None, None, [], [])[0].adviser(game),
        prepare_menu(None, None, [], ["pretrained"])[0].adviser(game),
    ):
        assert adviser.name.endswith(" with pretrained")
        assert adviser.agent.model.digest() == shipped(game)


def test_eval_names_its_default(commands):
    words = ["eval", "--game", "take-it-easy", "--agent", "greedy"]
    ended = succeed([*CHANCEZERO, *words, "--games=8", "--record=best", "--json"], Path())
    summary = json.loads(ended.output)
    here = play(*prepare_agent("take-it-easy", "greedy", [], "pretrained"), 0, range(8))
    assert (summary["model"], summary["mean"]) == ("pretrained", here.results["score"].mean())
    assert load_record(Path("best")).agent == "greedy with pretrained"
    assert commands.json(*words, "--deals", TIE_LOG)["model"] == "pretrained"


def test_a_sweep_takes_them_by_name_and_by_default():
    text = "game: 2048\nagent: greedy\ncells:\n- games: 5\n- model: pretrained-quads"
    cells = [(cell.label, cell.model, cell.model_digest) for cell, _ in plan_of(text).cells(0)]
    assert cells == [
        (f"greedy with {name}", name, shipped("2048", name))
        for name in ("pretrained", "pretrained-quads")
    ]


def test_a_path_of_that_name_wins_when_named_but_is_never_the_default(commands):
    default = commands.json(*HINT)
    Path("pretrained").mkdir()
    save_model(Path("pretrained", MODEL_FILE), own := random_model("2048"))
    assert opened("2048", "pretrained") == own.digest()
    assert opened("2048", None) == shipped("2048")
    assert commands.json(*HINT) == default != commands.json(*HINT, "--model", "pretrained")


@pytest.mark.parametrize(
    ("game", "model", "settings", "message"),
    [
        ("2048-3x3", "pretrained", [], "is for 2048 and take-it-easy, not for 2048-3x3"),
        ("take-it-easy", "pretrained-quads", [], "is for 2048, not for take-it-easy"),
        ("2048", "pretraind", [], "Did you mean 'pretrained'"),
        ("dice", None, [], r"none is pretrained for dice\. Add --model"),
        ("2048", None, ["rules.win_tile=64"], "none is pretrained for 2048 under these rules"),
    ],
)
def test_another_game_or_other_rules_are_explained(game, model, settings, message):
    with pytest.raises(UsageError, match=message):
        opened(game, model, *settings)


def test_under_other_rules_it_plays_only_if_named_and_warns_once(commands, capsys):
    agent_choice._warn_of_other_rules.cache_clear()
    assert opened("2048", None, "rules.start_tiles=2,2") == shipped("2048")
    for _ in range(2):
        assert opened("2048", "pretrained", "rules.four_probability=0.5") == shipped("2048")
    assert capsys.readouterr().err.count("trained under the usual rules of 2048") == 1
    save_record(Path("won"), random_game(Variant("2048", Rules(win_tile=16))))
    assert commands.json("review", "won", "depth=1")["reviewer"].endswith("with heuristic")


def test_a_missing_file_leaves_the_built_in_models(commands, monkeypatch):
    monkeypatch.setitem(SHIPPED["pretrained"], "2048", Path("lost"))
    assert commands.json(*HINT)["agent"].endswith("with heuristic")
    assert "this installation lacks lost" in commands.error(*HINT, "--model", "pretrained")
    assert "For 2048: missing" in catalogue()["models"]["pretrained"]


def test_a_table_hints_and_reviews(commands):
    table = ("--model", "pretrained-quads")
    answer = commands.json(*HINT, *table, "--agent", "expectimax")
    assert answer["points"]
    assert (
        answer["values"]
        == commands.json(*HINT[:3], *HINT[4:], *table, "--agent", "greedy")["values"]
    )
    result = commands.json("review", SQUARES, *table, "depth=1")
    assert result["skill"] + result["luck"] == pytest.approx(load_record(SQUARES).score)
    menu, listed = prepare_menu(None, None, [], ["pretrained-quads"])
    assert [menu.adviser(game).name.split()[-1] for game in listed] == [*SHIPPED][::-1]


def test_list_says_what_made_each():
    listed = catalogue()["models"]
    for name, games in SHIPPED.items():
        for file in games.values():
            made = load_model(file).training
            assert f"{made['positions']:,} moves" in listed[name]
            assert f"{made['hardware']['cpu']}" in listed[name]
            assert made["commit"][:7] in listed[name]
