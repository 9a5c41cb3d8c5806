"""The config of one start: a new run's recipe or a run's own config, then the typed keys."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from chancezero.configs.loading import Values, as_overrides, build_config, file_values, flatten
from chancezero.configs.schema import Config, unused_sections
from chancezero.configs.stored import stored_values
from chancezero.configs.yaml_files import is_builtin
from chancezero.errors import UsageError
from chancezero.runs.folder import RunFolder
from chancezero.wording import command_line, warn

_CHOSEN_FOR_THE_GAME = {"net.name": "auto", "net.value_scale": None}


def config_for(source: str | None, typed: Values, folder: RunFolder | None) -> Config:
    if folder and (own := folder.own_values()):
        if source is not None:
            _check_recipe(source, typed, folder, own)
        config = build_config(own | typed)
        _warn_of_unused(config, typed)
        return config
    if source is None:
        if folder is None:
            raise UsageError("name a CONFIG to train, or a run to resume with --run DIR.")
        folder.refuse_foreign_files()
        raise UsageError(
            f"{folder.path} holds no run to resume. Check the path, or name a CONFIG to begin one."
        )
    defaults = flatten(Config())
    values = _recipe_values(source) | typed
    config = build_config(values)
    _warn_of_unused(config, (key for key in values if values[key] != defaults.get(key)))
    return config


def recipe_names(source: str) -> list[str]:
    """What a run knows its recipe by: a file as it was typed, and from any folder."""
    return [source] if is_builtin(source) else [os.path.normpath(source), os.path.realpath(source)]


def _recipe_values(source: str) -> Values:
    run = RunFolder(Path(source).parent)
    is_a_runs = Path(source) == run.config and run.record.exists()
    return stored_values(run.config) if is_a_runs else file_values(source)


def _check_recipe(source: str, typed: Values, folder: RunFolder, own: Values) -> None:
    """Refuses another recipe than the run's, and says where the same one is passed over."""
    named = flatten(Config()) | _recipe_values(source)
    unused = unused_sections(str(own["algorithm.name"]))
    chosen = {key for key, open_ in _CHOSEN_FOR_THE_GAME.items() if named[key] == open_}
    kept = {
        key: value
        for key, value in own.items()
        if value != named.get(key)
        and key not in {*typed, *chosen}
        and key.partition(".")[0] not in unused
    }
    if not kept:
        return
    if names := folder.recipe_names():
        is_other, began = set(names).isdisjoint(recipe_names(source)), names[0]
    else:  # the runs of earlier releases did not record their recipe
        is_its_board = str(own["game"]).startswith(str(named["game"]))  # as 2048-3x3 is of 2048
        is_other = "algorithm.name" in kept or ("game" in kept and not is_its_board)
        began = f"{own['algorithm.name']} for {own['game']}"
    if not is_other:
        warn(
            f"{folder.path} keeps its own {shlex.join(as_overrides(kept))}, where {source} "
            "differs. Only keys on the command line change a run."
        )
        return
    advice = "choose another --run folder."
    if folder.model.exists():
        start = command_line("train", source, f"start_from={folder.path}")
        advice = f"start a new run from its model with `{start}`."
    raise UsageError(
        f"{folder.path} is a run of {began}, and cannot go on as {source}. "
        f"Resume it with `{command_line('train', '--run', folder.path)}`, or {advice}"
    )


def _warn_of_unused(config: Config, keys: Iterable[str]) -> None:
    for key in keys:
        if key.partition(".")[0] in unused_sections(config.algorithm.name):
            warn(f"{key} has no effect with algorithm.name={config.algorithm.name}.")
