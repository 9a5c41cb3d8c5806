"""Users' games in Python, through the commands and real Ray."""

import json
import shutil
import sys
from collections import OrderedDict
from pathlib import Path

from support.command import CHANCEZERO, succeed

from chancezero.launch.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = ["stop.minutes=null", "resources.cpus=1", "wandb.mode=disabled", "eval.final_games=100"]
SCRIPT = """
import dataclasses, chancezero

@dataclasses.dataclass(frozen=True)
class Purse:
    coins: int

class Shop(chancezero.Game):
    action_names = ["cheap", "dear"]
    def __init__(self, price): self.price = price
    def start(self, seed): return Purse(3)
    def actions(self, state): return self.action_names * bool(state.coins)
    def apply(self, state, action):
        return Purse(state.coins - 1), -self.price * (1 + (action == "dear"))
    def draw(self, afterstate, rng): return afterstate
    def encode(self, afterstate): return [afterstate.coins / 3]

keys = {"game": Shop(5), "stop.minutes": None, "resources.cpus": 1, "wandb.mode": "disabled"}
keys |= {"eval.final_games": 10, "eval.final_agent": "greedy"}
for positions, Shop.state_bytes in ((500, None), (750, None), (1000, 64)):
    run = chancezero.train("alphazero", keys | {"stop.positions": positions}, run="run", quiet=True)
print(run.positions >= 1000, chancezero.evaluate(Shop(5), "greedy", run.model, cpus=1)["mean"])
"""


def test_an_object_from_a_script_trains_resumes_and_is_evaluated(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert succeed([sys.executable, "script.py"], tmp_path).output.split() == ["True", "-15.0"]


def test_a_named_game_is_swept_and_its_files_open_only_with_its_name(tmp_path, monkeypatch, capsys):
    shutil.copy(EXAMPLES / "pig.py", tmp_path)
    game = "pig:Pig(turns=1)"
    train = [*CHANCEZERO, "train", "quantile", f"game={game}", "stop.positions=1000", *QUICK]
    succeed([*train, "--run", "run"], tmp_path)
    (tmp_path / "sweep.yaml").write_text(f"game: {game}\ngames: 8\nagent: greedy\nmodel: run\n")
    swept = succeed([*CHANCEZERO, "sweep", "sweep.yaml", "wandb.mode=disabled"], tmp_path)
    assert game in swept.output

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr("chancezero.games.own._SOURCES", OrderedDict())
    (record,) = map(str, Path("run").glob("best*.json"))
    for words in (["review", record], ["eval", "--game", "dice", "--agent", "greedy"]):
        assert main([*words, "--model", "run"]) == 2
        assert "a file alone never makes chancezero run code" in capsys.readouterr().err
    assert main(["review", record, "--game", game, "--model", "run"]) == 0
    capsys.readouterr()
    hint = ["hint", "--game", game, "--agent", "expectimax", "depth=2", "--model", "score"]
    assert main([*hint, "--board", "(1, 21)", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["best"] == "hold"
