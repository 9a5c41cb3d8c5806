"""`chancezero train` with the arguments and the environment that `wandb agent` gives it."""

import os
import sys
from pathlib import Path

import pytest
import yaml
from support.command import TINY, succeed
from support.wandb_server import API_KEY, FakeWandb

from chancezero.configs.loading import flatten, load_config

EXAMPLE = yaml.safe_load((Path(__file__).parents[2] / "examples/wandb-sweep.yaml").read_text())


def arguments_for(values):
    """As W&B's own code spells them."""
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    return create_sweep_command_args({"args": {k: {"value": v} for k, v in values.items()}})


def choices(parameter):
    return parameter.get("values") or [
        parameter[k] for k in ("value", "min", "max") if k in parameter
    ]


@pytest.mark.parametrize("macro", ["args", "args_no_hyphens"])
def test_every_value_of_the_example_reaches_the_config(macro):
    for key, parameter in EXAMPLE["parameters"].items():
        for value in choices(parameter):
            config = load_config("2048-alphazero", arguments_for({key: value})[macro])
            assert flatten(config)[key] == value


def test_a_nested_parameter_reaches_the_config():
    nested = {"net": {"name": "mlp", "widths": [32, 16]}, "replay": {"capacity": None}}
    assert load_config("2048-alphazero", arguments_for(nested)["args"]).net.widths == [32, 16]


def test_the_agents_run_gets_the_metric_that_the_sweep_maximises(tmp_path, monkeypatch):
    values = {key: choices(each)[0] for key, each in EXAMPLE["parameters"].items()}
    values |= {"stop.games": 200, "wandb.mode": "auto", "algorithm.name": "ntuple"}  # starts sooner
    parameters = tmp_path / "config-chosen.yaml"
    parameters.write_text(yaml.dump({key: {"value": value} for key, value in values.items()}))
    macros = {
        "${env}": ["/usr/bin/env"],
        "${program}": [EXAMPLE["program"]],
        "${args}": [*TINY, *arguments_for(values)["args"]],
    }
    monkeypatch.delenv("WANDB_MODE")
    with FakeWandb() as server:
        for name, value in {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "NO_PROXY": "127.0.0.1",
            "WANDB_BASE_URL": server.url,
            "WANDB_API_KEY": API_KEY,
            "WANDB_ENTITY": "team",
            "WANDB_PROJECT": EXAMPLE["project"],
            "WANDB_SWEEP_ID": "sweep",
            "WANDB_RUN_ID": "chosen",
            "WANDB_DIR": str(tmp_path),
            "WANDB_SWEEP_PARAM_PATH": str(parameters),
        }.items():
            monkeypatch.setenv(name, value)
        succeed(
            [part for word in EXAMPLE["command"] for part in macros.get(word, [word])], tmp_path
        )
    assert list(server.runs) == ["chosen"]
    run = server.runs["chosen"]
    assert run.finished
    assert (run.labels["project"], run.labels["entity"]) == (EXAMPLE["project"], "team")
    assert run.summary[EXAMPLE["metric"]["name"]] > 0
    assert run.config["learner.learning_rate"]["value"] == values["learner.learning_rate"]
    (saved,) = tmp_path.glob("runs/*/config.yaml")
    assert flatten(load_config(saved)).items() >= values.items()
