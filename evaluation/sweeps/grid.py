"""From a sweep's YAML file and overrides to the points of its grid. Opens no model.

Every list is an axis. The entries of `cells` are grids of their own, which start from the keys
outside that list. An override replaces its key everywhere.
"""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TypeAlias

import yaml

from chancezero.agents import SEARCHES
from chancezero.configs.agent_choice import make_search
from chancezero.configs.loading import as_overrides, parse_options, spell, split_override
from chancezero.configs.schema import Config, WandbConfig
from chancezero.configs.values import Key, Keys, keys_of
from chancezero.configs.yaml_files import (
    compose,
    describe,
    is_null,
    is_unquoted,
    read_mapping,
    shorten,
    unquoted,
)
from chancezero.errors import UsageError, blaming
from chancezero.parts import users_code
from chancezero.settings import setting
from chancezero.wording import warn

BUILTIN_FOLDER = "sweeps"  # of configs/
MOST_CELLS = 2000
MOST_CELL_GAMES = 10_000_000  # whose statistics fit in 1 GB
TRAIN = "train."


@dataclass
class SweepResources:
    cpus: int | None = setting(None, "Cores to use; null is all.", at_least=1)
    gpus: int | None = setting(None, "GPUs to use; null is all.", at_least=0)
    runs: int | None = setting(
        None, "Runs that train at once, on equal shares; null follows the hardware.", at_least=1
    )


@dataclass
class SweepSettings:
    """The keys that hold for a whole sweep."""

    title: str | None = setting(None, "The heading of the report; null is the folder's name.")
    seed: int = setting(0, "Every cell plays the games of this seed.", at_least=0)
    baseline: str | None = setting(
        None, "The label of the row to compare all others with; null compares every pair."
    )
    resources: SweepResources = field(default_factory=SweepResources)
    wandb: WandbConfig = field(default_factory=WandbConfig)


@dataclass
class CellSettings:
    """The keys of a cell that are not passed on to `eval` or `train`."""

    game: str | None = setting(None, "The game; null is that of the model, or of the training.")
    agent: str | None = setting(None, "The search, which may carry options: `mcts sims=16`.")
    model: str | None = setting(None, "Whatever `eval --model` takes, or a glob.")
    games: int = setting(100, "Games to play.", at_least=1, at_most=MOST_CELL_GAMES)
    label: str | None = setting(None, "The name in the results; null is made from the settings.")
    snapshots: bool = setting(False, "Plays every snapshot of a run, which gives a learning curve.")
    luck: bool | None = setting(
        None, "Adds the luck-adjusted mean; null does so for `exact` and trained models."
    )
    regret: bool = setting(False, "Adds the regret against perfect play, in a solved game.")


@dataclass(frozen=True)
class Point:
    """One choice from each axis. A glob or `snapshots` makes it several cells."""

    place: str  # for messages
    cell: CellSettings
    search: str
    settings: tuple[str, ...]  # as `eval` takes them
    training: tuple[str, ...]  # if it trains: the config, then its overrides

    def given(self, prefix: str = "") -> dict[str, str]:
        """The text of each of its `settings` that starts so."""
        return dict(each.partition("=")[::2] for each in self.settings if each.startswith(prefix))


@dataclass(frozen=True)
class Grid:
    settings: SweepSettings
    points: list[Point]


@dataclass(frozen=True)
class _Given:
    node: yaml.Node
    place: str
    typed: bool = False  # on the command line


_Entry: TypeAlias = dict[str, _Given]
_Axes: TypeAlias = dict[str, list[str]]  # each key's values, spelled as an override takes them

_SWEEP_KEYS = keys_of(SweepSettings)
_CELL_KEYS = keys_of(CellSettings)
_SETUP_KEYS = {
    name: key
    for name, key in keys_of(Config).items()
    if name.startswith("rules.") or name in ("net.name", "ntuple.downgrade_from")
}
_RECIPE = f"{TRAIN}config"
_TRAIN_KEYS = {TRAIN + name: key for name, key in keys_of(Config).items()}
_TRAIN_KEYS[_RECIPE] = replace(_CELL_KEYS["model"], name=_RECIPE)
# All but the searches' options.
_KEYS = Keys({**_SWEEP_KEYS, **_CELL_KEYS, **_SETUP_KEYS, **_TRAIN_KEYS})
_SINGLE = ("games", "label", "snapshots", "luck", "regret", *_SWEEP_KEYS)


def read_grid(source: str, overrides: Sequence[str] = ()) -> Grid:
    """`source` is a YAML file or the name of a built-in sweep."""
    shared = _read_entry(read_mapping(source, BUILTIN_FOLDER), source)
    if "parameters" in shared:
        raise UsageError(
            f"{source} is a W&B sweep, which W&B runs. Start it with `wandb sweep {source}`, and "
            "then `wandb agent`."
        )
    entries = _entries(shared.pop("cells", None), source)
    forced = dict(map(_read_override, overrides))
    agents = [_agents_in(shared | own | forced) for _, own in entries]
    named = {words[0]: own for each in agents for words, own in each}
    options = {name: _options_of(name) for name in SEARCHES} | named
    keys = Keys({name: key for own in options.values() for name, key in own.items()} | _KEYS)

    common = _axes(keys, shared | forced, options, named)
    whole = [f"{name}={common.pop(name)[0]}" for name in _SWEEP_KEYS if name in common]
    grids = []
    for (place, entry), own_agents in zip(entries, agents, strict=True):
        entry = {name: given for name, given in entry.items() if name not in forced}
        axes = common | _axes(keys, entry, options, [words[0] for words, _ in own_agents])
        if not own_agents:
            raise UsageError(f"{place}: the grid is empty, since it names no agent. Add one.")
        for words, own in own_agents:
            applying = {name: axes[name] for name in axes if name in _KEYS or name in own}
            grids.append((place, words, applying | {"agent": [spell(" ".join(words))]}))
    check_size(sum(math.prod(map(len, axes.values())) for *_, axes in grids))
    points = [
        _point(place, words, dict(zip(axes, values, strict=True)), forced)
        for place, words, axes in grids
        for values in product(*axes.values())
    ]
    return Grid(parse_options(SweepSettings, whole, "sweep"), points)


def check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise UsageError(
            f"the grid has at least {cells:,} cells, and the limit is {MOST_CELLS:,}. "
            "Shorten its lists, or split it into several sweeps."
        )


def _entries(cells: _Given | None, source: str) -> list[tuple[str, _Entry]]:
    if cells is None:
        return [(source, {})]
    if is_null(cells.node) or not cells.node.value:
        raise UsageError(
            f"{cells.place}: the grid is empty, since `cells` has no entries. "
            "Add one, such as `- agent: random`."
        )
    entries = []
    for node in cells.node.value if isinstance(cells.node, yaml.SequenceNode) else [cells.node]:
        place = f"{source}, line {node.start_mark.line + 1}"
        if not isinstance(node, yaml.MappingNode):
            raise UsageError(
                f"{place}: an entry of `cells` holds keys, as in `- agent: random`; "
                f"got {describe(node)}."
            )
        entries.append((place, entry := _read_entry(node, source)))
        for name in sorted(entry.keys() & {*_SWEEP_KEYS, "cells"}):
            raise UsageError(f"{place}: {name} holds for the whole sweep. Move it out of `cells`.")
    return entries


def _read_entry(mapping: yaml.Node, source: str) -> _Entry:
    entry: _Entry = {}
    for name, node, line in _KEYS.entries(mapping):
        place = f"{source}, line {line}"
        if name in entry:
            raise UsageError(f"{place}: {name} is already set ({entry[name].place}). Keep one.")
        if name not in _KEYS.sections or not isinstance(node, yaml.MappingNode):
            entry[name] = _Given(node, place)
    return entry


def _read_override(override: str) -> tuple[str, _Given]:
    with blaming(place := f"override {shorten(override)!r}"):
        name, text = split_override(override)
        if name == "cells":
            raise UsageError("an override cannot set `cells`. Change them in the file.")
        node = compose(text) if text.lstrip().startswith(("[", '"', "'")) else None
    return name, _Given(node or unquoted(text), place, typed=True)


def _agents_in(entry: _Entry) -> list[tuple[list[str], Keys]]:
    """The words of each, and the options that its search has."""
    if (given := entry.get("agent")) is None:
        return []
    with blaming(given.place):
        texts = (_KEYS["agent"].read(node) for node in _nodes("agent", _KEYS["agent"], given))
        agents = (str(text or "").split() for text in dict.fromkeys(texts))
        return [(words, _options_of(words[0])) for words in agents if words]


def _options_of(name: str) -> Keys:
    search = make_search(name)
    with users_code(f"search {name}", "read its options"):
        return keys_of(type(search)) if search.option_values() else Keys()


def _axes(keys: Keys, entry: _Entry, options: dict[str, Keys], searches: Collection[str]) -> _Axes:
    """`options` are those of every search, and `searches` the ones that the entry is for."""
    axes = {}
    for name, given in entry.items():
        with blaming(given.place):
            if name not in keys and (TRAIN + name in keys or TRAIN + name in keys.sections):
                raise UsageError(
                    f"unknown key {name!r}. It is a setting of training: put it under `train`, "
                    f"as {TRAIN}{name}."
                )
            if name not in keys:
                keys.read(name, given.node)  # which says what may be meant
            owners = [search for search in options if name in options[search]]
            if name not in _KEYS and searches and set(owners).isdisjoint(searches):
                raise UsageError(
                    f"{name} is an option of {', '.join(owners)}, and not of "
                    f"{', '.join(searches)}. Leave it out, or change the agent."
                )
            axes[name] = list(
                dict.fromkeys(
                    # Each search has its own bounds, and checks them later.
                    node.value
                    if name not in _KEYS and isinstance(node, yaml.ScalarNode)
                    else spell(keys[name].read(node))
                    for node in _nodes(name, keys[name], given)
                )
            )
    return axes


def _nodes(name: str, key: Key, given: _Given) -> list[yaml.Node]:
    """The values along a key's axis."""
    node, single = given.node, name in _SINGLE
    if _is_axis(key, node):
        if name == "seed":
            raise UsageError(
                "seed takes one value, since cells are compared on the same games. "
                f"Raise `games` for more of those, or vary {TRAIN}seed for more runs."
            )
        if single:
            raise UsageError(f"{name} takes one value. Give each its own entry, or its own sweep.")
        if not node.value:
            raise UsageError(f"the grid is empty, since {name} has no values. Add one.")
        return list(node.value)
    if not given.typed or single or key.grouped:
        return [node]
    if key.is_list:
        if isinstance(value := key.read(node), list) and len(value) > 1:
            axis = spell([[item] for item in value])
            warn(f"{name} is the one value {spell(value)}. For an axis, write {axis}.")
    elif is_unquoted(node) and "," in node.value and not os.path.lexists(node.value):
        if key.kind in (int, float):
            key.check_commas(node)
        return [unquoted(item.strip()) for item in node.value.split(",")]
    return [node]


def _is_axis(key: Key, node: yaml.Node) -> bool:
    """Of a key that takes a list, only a list of lists is. Patterns vary as a list of texts."""
    if not isinstance(node, yaml.SequenceNode):
        return False
    if key.grouped:
        return all(isinstance(n, yaml.ScalarNode) and not n.value.isdigit() for n in node.value)
    return not key.is_list or any(isinstance(item, yaml.SequenceNode) for item in node.value)


def _point(place: str, agent: list[str], chosen: dict[str, str], forced: _Entry) -> Point:
    words = {name: f"{name}={text}" for name, text in chosen.items()}
    cell = parse_options(CellSettings, [words.pop(k) for k in _CELL_KEYS if k in words], "cell")
    recipe = _KEYS[_RECIPE].read(compose(chosen.get(_RECIPE, "null")) or unquoted(""))
    words.pop(_RECIPE, None)
    training = [words.pop(k).removeprefix(TRAIN) for k in list(words) if k.startswith(TRAIN)]
    if recipe:
        training[:0] = [str(recipe), *as_overrides({"game": cell.game} if cell.game else {})]
    elif training:
        raise UsageError(
            f"{place}: `train` names no config. Add one, as in `{_RECIPE}: 2048-alphazero`."
        )
    # What stands beside the search's name outranks the file's keys, but not an override.
    settings = (*words.values(), *agent[1:], *(words[name] for name in words if name in forced))
    return Point(place, cell, agent[0], settings, tuple(training))
