"""`list`: the names that the other commands take."""

from pathlib import Path

from chancezero.agents import SEARCHES
from chancezero.configs.loading import flatten
from chancezero.configs.yaml_files import builtin_configs
from chancezero.games import game_descriptions
from chancezero.models import BUILTIN_MODELS, MODELS, load_model
from chancezero.pretrained import SHIPPED
from chancezero.wording import counted


def catalogue() -> dict[str, dict[str, str]]:
    """By kind, each name with its description."""
    searches = {}
    for name, kind in SEARCHES.items():
        defaults = " ".join(f"{key}={value}" for key, value in flatten(kind()).items())
        searches[name] = f"{kind.__doc__}" + (f" Options: {defaults}" if defaults else "")
    return {
        "games": game_descriptions(),
        "searches": searches,
        "models": {name: _describe_shipped(name) for name in SHIPPED}
        | {name: MODELS.find(name).__doc__ for name in BUILTIN_MODELS},
        "configs": builtin_configs(),
        "sweeps": builtin_configs("sweeps"),
    }


def describe_catalogue() -> str:
    sections = catalogue()
    sections["models"] = {**sections["models"], "PATH": "A run folder or a model file."}
    return "\n\n".join(
        "\n".join([kind, *(f"  {name:<31}{text}" for name, text in entries.items())])
        for kind, entries in sections.items()
    )


def _describe_shipped(name: str) -> str:
    return " ".join(
        f"For {game}: {_what_made(file) if file.exists() else 'missing from this installation'}."
        for game, file in SHIPPED[name].items()
    )


def _what_made(file: Path) -> str:
    model = load_model(file)
    made = model.training
    cores, gpus = made["resources"]["cpus"], made["resources"]["gpus"]
    hardware = f"{counted(cores, 'core')} of {made['hardware']['cpu']}"
    hardware += f" and {counted(gpus, 'GPU')}" if gpus else ""
    minutes = counted(round(made["seconds"] / 60), "minute")
    return (
        f"{model.traits.name}, from {made['positions']:,} moves in {minutes} on {hardware}, "
        f"at commit {str(made['commit'])[:7]}"
    )
