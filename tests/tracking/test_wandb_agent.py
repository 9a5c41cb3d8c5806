"""The arguments that `wandb agent` gives. tests/manual/test_commands.py runs a real agent."""

from pathlib import Path

import pytest
import yaml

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
