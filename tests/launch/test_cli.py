"""The command line in this process: `list`, help, and every kind of mistake."""

import json
import shlex
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support.command import files_in
from support.roles import random_model

from chancezero.configs.loading import load_config
from chancezero.launch.cli import main
from chancezero.launch.commands.arguments import whole_number
from chancezero.launch.evaluating import job as evaluating
from chancezero.launch.training import job as training
from chancezero.models import save_model
from chancezero.runs.checkpoints import Checkpoint, Totals, numbered_path, save_checkpoint
from chancezero.runs.folder import RunFolder

TRAIN = "train 2048-alphazero --run new"
RESUME = "train --run"
EVAL = "eval --game 2048 --agent"

MISTAKES = {
    "trian": "Did you mean 'train'?",
    "train": "name a CONFIG to train, or a run to resume",
    "train stop.minutes=1 --run new": "new holds no run to resume",
    f"{TRAIN} --rnu x": "unrecognized arguments: --rnu",
    "train 2048-alphazero --run ''": "the path is empty",
    # Configs
    "train 2048-alphazer": "Did you mean '2048-alphazero'?",
    "train missing.yaml": "missing.yaml: no such config file",
    "train broken.yaml": "broken.yaml: broken YAML",
    "train run": "Resume it with `train --run run`",
    "train 2048-alphazero stop.minuts=1": "Did you mean 'stop.minutes'?",
    f"{TRAIN} --stop.minuts=1": "Did you mean 'stop.minutes'?",
    f"{TRAIN} stop.minutes": "key=value",
    f"{TRAIN} game=2048-4x3": "Did you mean '2048-3x3'?",
    f"{TRAIN} stop.games=many": "stop.games",
    f"{TRAIN} stop.minutes=nan": "stop.minutes",
    f"{TRAIN} learner.learning_rate=-1": "learner.learning_rate",
    f"{TRAIN} net.widths=[20]": "a multiple of 16",
    f"{TRAIN} search.sims=[]": "search.sims is empty",
    f"{TRAIN} inference.mode=remote": "shared, local",
    f"{TRAIN} eval.agent=gredy": "eval.agent: unknown agent 'gredy'",
    f"{TRAIN} 'eval.final_agent=mcts sims=0'": "eval.final_agent",
    f"{TRAIN} wandb.project=a/b": "wandb.project",
    f"{TRAIN} algorithm.name=quantile net.horizon=null": "Add net.quantiles=32",
    f"{TRAIN} net.quantiles=8 net.horizon=null": "learns no quantiles",
    f"{TRAIN} search.full_share=0": "Raise search.full_share",
    f"{TRAIN} net.name=lines net.widths=16": "2048 has no lines",
    f"{TRAIN} net.name=line": "Did you mean 'lines'?",
    f"{TRAIN} net.name=no_such_module:Net": "No module named 'no_such_module'",
    f"{TRAIN} rules.win_tile=100": "100, which is not a tile",
    f"{TRAIN} eval.final_games=1e12": "eval.final_games",
    f"{TRAIN} 'eval.agent=greedy risk=cvar'": "an AlphaZero net has no quantiles",
    "train take-it-easy-quantile --run new algorithm.huber=10": "at most 1",
    "train take-it-easy-quantile --run new net.widths=32,16": "needs equal widths",
    f"{RESUME} run rules.idle_moves=true": "trained with rules.idle_moves=false",
    f"{EVAL} greedy --model score risk=target score=200": "the model score has no quantiles",
    f"{EVAL} greedy --model score risk=target": "needs the score to reach",
    f"{EVAL} greedy --model score score=200": "only for risk=target",
    f"{EVAL} greedy --model score risk=cvar alpha=0": "alpha must be",
    f"{EVAL} greedy --model ~nobody-has-this-name/run": "there is no model",
    f"{EVAL} greedy --model score alpha=0.25": "only for risk=cvar",
    f"{TRAIN} net.name=__main__:Net": "Move it to a module",
    f"{EVAL} random rules.win=64": "unknown option 'rules.win'",
    # Hardware
    f"{TRAIN} resources.cpus=9999": "asked for 9999 CPUs",
    f"{TRAIN} resources.gpus=1": "asked for 1 GPU, but this process can use 0",
    f"{TRAIN} replay.capacity=1e13": "Lower replay.capacity",
    f"{EVAL} random --cpus 9999": "asked for 9999 CPUs",
    f"{EVAL} random --cpus 0": "cpus is 0",
    f"{EVAL} random --gpus 1": "asked for 1 GPU",
    # Run folders
    "train 2048-alphazero --run broken.yaml/run": "cannot write in broken.yaml/run",
    "train 2048-alphazero --run broken.yaml": "cannot write in broken.yaml",
    "train 2048-alphazero --run project": "would overwrite its config.yaml",
    f"{RESUME} run net.widths=[64]": "trained with net.widths=[32, 16]",
    f"{RESUME} run game=2048": 'trained with game="2048-2x2"',
    f"{RESUME} run seed=9": "trained with seed=0",
    f"{RESUME} run --seed 9": "cannot resume with 9",
    f"{RESUME} run --game 2048": 'cannot resume with "2048"',
    "train 2048-alphazero-long --run run": "train 2048-alphazero-long start_from=run`",
    f"{RESUME} model-only": "start_from=model-only",
    f"{RESUME} bare-model": "start_from=bare-model",
    "train 2048-alphazero --run bare-model": "start_from=bare-model",
    f"{TRAIN} start_from=missing": "there is no model 'missing'",
    f"{RESUME} bad-metrics": "line 1 of bad-metrics/metrics.jsonl",
    f"{RESUME} bad-record": "cannot read bad-record/run.json",
    "sync project": "project is not a run folder",
    # Evaluations
    "eval --agent random": "required: --game",
    "eval --game 2084 --agent random": "Did you mean '2048'?",
    f"{EVAL} mtcs": "Did you mean 'mcts'?",
    "eval --game 2048-3x3 --agent greedy": "greedy needs a model",
    f"{EVAL} policy --model score": "score has no policy",
    f"{EVAL} random sims=4": "random takes no options",
    f"{EVAL} mcts --model score sim=4": "Did you mean 'sims'?",
    f"{EVAL} mcts --model score sims=0": "at least 1",
    f"{EVAL} random --games 0": "games is 0",
    f"{EVAL} random --games 1.5": "'1.5' is not a whole number",
    f"{EVAL} random --games inf": "'inf' is not a whole number",
    f"{EVAL} random --seed -1": "seed is -1",
    # Models
    f"{EVAL} greedy --json --model missing": "there is no model 'missing'",
    f"{EVAL} greedy --model project": "holds no model.safetensors",
    f"{EVAL} greedy --model truncated": "truncated is truncated",
    f"{EVAL} greedy --model foreign": "foreign was not written by chancezero",
    f"{EVAL} greedy --model run": "a model of 2048-2x2, not of 2048",
    f"{EVAL} greedy --model {numbered_path(Path('run/checkpoints'), 9)}": (
        "is a checkpoint, but a model is needed. Name the run folder, run, or a file in run/snap"
    ),
    "review a.tie b.tie": "takes one record, and b.tie is a second",
    "bench --seconds 0": "--seconds",
    "bench --model score": "score is not a net",
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The files that the mistakes name."""
    root = tmp_path_factory.mktemp("workspace")
    config = load_config("2048-alphazero", ["game=2048-2x2", "net.widths=[32,16]", "seed=0"])
    run = RunFolder(root / "run")
    with run.locked(), run.holding(config, ["2048-alphazero"]):
        run.begin(None, {})
    save_checkpoint(run.checkpoints, Checkpoint(asdict(config), Totals(9), 0, False, {}), keep=1)
    save_model(run.model, random_model(config.game))
    shutil.rmtree(shutil.copytree(run.path, root / "model-only") / "checkpoints")
    (shutil.copytree(run.path, root / "bad-metrics") / "metrics.jsonl").write_text("oops\n")
    (shutil.copytree(run.path, root / "bad-record") / "run.json").write_text("{")
    (root / "bare-model").mkdir()
    shutil.copy(run.model, root / "bare-model")
    (root / "project").mkdir()
    (root / "project" / "config.yaml").write_text("someone: else's")
    (root / "broken.yaml").write_text("stop: [1\n")
    (root / "truncated").write_bytes(run.model.read_bytes()[:-10])
    safetensors.numpy.save_file({"weight": np.ones(3)}, root / "foreign")
    return root


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_exits_2_names_its_cause_and_changes_nothing(
    line: str, workspace: Path, monkeypatch: pytest.MonkeyPatch, capfd: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for module in (training, evaluating):
        monkeypatch.setattr(module, "open_ray", lambda *_: pytest.fail("Ray was started"))
    before = files_in(workspace)
    assert main(shlex.split(line)) == 2
    output, errors = capfd.readouterr()
    (message,) = errors.splitlines()
    assert message.startswith("error: ")
    assert MISTAKES[line] in message
    assert output == ""
    assert files_in(workspace) == before


def test_list_shows_games_searches_models_and_configs(capsys: pytest.CaptureFixture[str]) -> None:
    assert main(["list", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert listed["games"].keys() >= {"2048", "2048-3x3", "2048-2x2"}
    assert listed["searches"].keys() >= {"random", "greedy", "policy", "mcts"}
    assert "sims=" in listed["searches"]["mcts"]
    assert "score" in listed["models"]
    assert "2048-alphazero" in listed["configs"]

    assert main(["list"]) == 0
    lines = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()]
    for kind, entries in listed.items():
        assert [kind] in lines
        assert all([name, text] in lines for name, text in entries.items())


@pytest.mark.parametrize("command", ["", "train", "eval", "sync", "list", "bench"])
def test_help(command: str, capsys: pytest.CaptureFixture[str]) -> None:
    assert main([command, "--help"] if command else []) == 0
    assert f"usage: chancezero {command}" in capsys.readouterr().out


@pytest.mark.parametrize("text", ["1000000", "1e6", "1_000_000"])
def test_whole_numbers_as_people_type_them(text: str) -> None:
    assert whole_number(text) == 1_000_000


def test_a_setting_of_the_other_trainer_gets_a_warning(capsys):
    assert (
        main(["train", "2048-ntuple", "learner.learning_rate=0.1", "--run", "/dev/null/run"]) == 2
    )
    assert "learner.learning_rate has no effect" in capsys.readouterr().err
