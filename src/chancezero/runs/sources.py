"""Checking that what a run begins with, a model or a teacher's games, fits it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from chancezero.configs.loading import flatten, spell
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.games.own import same_game
from chancezero.rules import Variant


def check_variant(source: str | Path, variant: Variant, config: Config) -> None:
    if not same_game(variant.name, config.game):
        raise UsageError(
            f"{source} is of another game: {variant.name}, not {config.game}. "
            f"Add game={variant.name}, or name another."
        )
    its, ours = (flatten({"rules": asdict(each.rules)}) for each in (variant, config))
    check_same(source, "other rules", its, ours)


def check_same(
    source: str | Path, what: str, its: dict[str, object], ours: dict[str, object]
) -> None:
    if keys := [key for key in its if its[key] != ours[key]]:
        old, new = (
            " ".join(f"'{key}={spell(values[key])}'" for key in keys) for values in (its, ours)
        )
        raise UsageError(f"{source} has {what}: {old}, not {new}. Add the former, or name another.")


@contextmanager
def blaming_key(key: str) -> Iterator[None]:
    """Names the key, and spells the advice that was meant for `eval` as `train` takes it."""
    try:
        yield
    except UsageError as error:
        text = str(error).replace("--game ", "game=").replace("--model", "teacher.model")
        if key == "teacher":
            text = text.replace("add net.name=", "add to teacher.agent net.name=")
        raise UsageError(f"{key}: {text}") from None
