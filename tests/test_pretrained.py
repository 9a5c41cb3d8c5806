"""The shipped files themselves. No other test depends on how well they play."""

import json
import re

import pytest

from chancezero.configs.agent_choice import prepare_agent
from chancezero.evaluation.play import play
from chancezero.models import load_model
from chancezero.pretrained import SHIPPED
from chancezero.rules import Rules

FILES = [file for games in SHIPPED.values() for file in games.values()]


@pytest.mark.parametrize(
    ("name", "game", "games", "floor"),
    [
        ("pretrained", "2048", 32, 60_000),
        ("pretrained", "take-it-easy", 1000, 163),  # a standard error of about 1
        ("pretrained-quads", "2048", 100, 40_000),
    ],
)
def test_it_plays_well_without_a_search(name, game, games, floor):
    variant, agent = prepare_agent(game, "greedy", [], name)
    assert play(variant, agent, 0, range(games)).results["score"].mean() > floor


def test_the_folder_holds_only_these_and_at_most_15_mb():
    assert sorted(FILES[0].parent.glob("*.safetensors")) == sorted(FILES)
    assert sum(file.stat().st_size for file in FILES) <= 15e6


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_it_says_what_made_it_and_not_where(file):
    model = load_model(file)
    made = model.training
    assert (made["config"]["game"], model.rules) == (model.game, Rules())
    assert min(made["seconds"], made["positions"], made["resources"]["cpus"]) > 0
    assert made["resources"]["gpus"] <= len(made["hardware"]["gpus"])
    assert made["hardware"]["cpu"]
    assert re.findall(r'"[/~][^"]*', json.dumps(made)) == []
    assert re.fullmatch("[0-9a-f]{40}", made["commit"]), "trained with uncommitted changes"
