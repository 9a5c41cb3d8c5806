"""`list`: the names that the other commands take."""

from chancezero.agents import SEARCHES
from chancezero.configs.loading import builtin_configs, flatten
from chancezero.games import game_descriptions
from chancezero.models import BUILTIN_MODELS


def catalogue() -> dict[str, dict[str, str]]:
    """By kind, each name with its description."""
    searches = {}
    for name, kind in SEARCHES.items():
        defaults = " ".join(f"{key}={value}" for key, value in flatten(kind()).items())
        searches[name] = f"{kind.__doc__}" + (f" Options: {defaults}" if defaults else "")
    return {
        "games": game_descriptions(),
        "searches": searches,
        "models": BUILTIN_MODELS,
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
