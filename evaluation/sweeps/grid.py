"""From a sweep's YAML file and overrides to the points of its grid. Opens no model.

Every list is an axis. The entries of `cells` are grids of their own, which start from the keys
outside that list. An override replaces its key everywhere.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias

import yaml

from chancezero.agents import SEARCHES
from chancezero.configs.agent_choice import make_search
from chancezero.configs.loading import parse_options, spell, split_override
from chancezero.configs.schema import Config, WandbConfig
from chancezero.configs.values import Key, Keys, keys_of
from chancezero.configs.yaml_files import (
    compose,
    describe,
    is_null,
    read_mapping,
    shorten,
    unquoted,
)
from chancezero.errors import UsageError, blaming, unknown_name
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
    recipe: str | None  # the config to train, if it trains
    training: tuple[str, ...]  # its overrides


@dataclass(frozen=True)
class Grid:
    settings: SweepSettings
    points: list[Point]


@dataclass(frozen=True)
class _Given:
    node: yaml.Node
    place: str


_Entry: TypeAlias = dict[str, _Given]

_CONFIG_KEYS = keys_of(Config)
_SWEEP_KEYS = keys_of(SweepSettings)
_CELL_KEYS = keys_of(CellSettings)
_OPTION_KEYS = {name: key for kind in SEARCHES.values() for name, key in keys_of(kind).items()}
_SETUP_KEYS = {
    name: key
    for name, key in _CONFIG_KEYS.items()
    if name.startswith("rules.") or name in ("net.name", "ntuple.downgrade_from")
}
_RECIPE = f"{TRAIN}config"
_AXES = Keys(
    {
        **_CELL_KEYS,
        **_OPTION_KEYS,
        **_SETUP_KEYS,
        _RECIPE: Key(_RECIPE, str, False, False, None, _CELL_KEYS["model"].setting),
        **{TRAIN + name: key for name, key in _CONFIG_KEYS.items()},
    }
)
_KEYS = Keys({**_SWEEP_KEYS, **_AXES})
_SECTIONS = {name[: dot.start()] for name in _KEYS for dot in re.finditer(r"\.", name)}
_SECTIONS |= _KEYS.free
_SINGLE = ("games", "label", "snapshots", "luck", "regret")


def read_grid(source: str, overrides: Sequence[str] = ()) -> Grid:
    """`source` is a YAML file or the name of a built-in sweep."""
    root = read_mapping(source, BUILTIN_FOLDER)
    if any(name.value == "parameters" for name, _ in root.value):
        raise UsageError(
            f"{source} is a W&B sweep, which W&B runs. Start it with `wandb sweep {source}`, and "
            "then `wandb agent`."
        )
    shared = _read_entry(root, source, top=True)
    entries = _entries(shared.pop("cells", None), source)
    forced: _Entry = {}
    for override in overrides:
        forced |= _read_override(override)

    whole = {key: given for key, given in (shared | forced).items() if key in _SWEEP_KEYS}
    settings = parse_options(SweepSettings, [_setting(k, v) for k, v in whole.items()], "sweep")
    grids = [
        (place, _axes({k: v for k, v in (shared | own | forced).items() if k not in whole}))
        for place, own in entries
    ]
    check_size(sum(math.prod(map(len, axes.values())) for _, axes in _by_agent(grids)))
    _check_options_are_used(shared | forced, grids)
    for (_, own), grid in zip(entries, grids, strict=True):
        _check_options_are_used(own, [grid])
    points = [
        point
        for place, axes in grids
        for _, own_axes in _by_agent([(place, axes)])
        for point in _points(place, own_axes, forced)
    ]
    return Grid(settings, points)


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
        entries.append((place, _read_entry(node, source, top=False)))
    return entries


def _read_entry(mapping: yaml.Node, source: str, *, top: bool) -> _Entry:
    entry: _Entry = {}
    for key, node, line in _flattened("", mapping):
        place = f"{source}, line {line}"
        with blaming(place):
            if not top and (key in _SWEEP_KEYS or key == "cells"):
                raise UsageError(f"{key} holds for the whole sweep. Move it out of `cells`.")
            if key in entry:
                raise UsageError(f"{key} is already set ({entry[key].place}). Keep only one.")
            if key != "cells":
                _check_key(key, node)
        entry[key] = _Given(node, place)
    return entry


def _read_override(override: str) -> _Entry:
    place = f"override {shorten(override)!r}"
    with blaming(place):
        key, text = split_override(override)
        if key == "cells":
            raise UsageError("an override cannot set `cells`. Change them in the file.")
        node = (compose(text) if text.lstrip()[:1] in tuple("[\"'") else None) or unquoted(text)
        _check_key(key, node)
        if key in _AXES and "," in text and node.value == text and _splits(_AXES[key], text):
            if _AXES[key].kind in (int, float):
                _AXES[key].check_commas(node)
            items = [unquoted(item.strip()) for item in text.split(",")]
            node = yaml.SequenceNode(yaml.BaseLoader.DEFAULT_SEQUENCE_TAG, items)
        elif key in _AXES and _AXES[key].is_list and not _is_axis(_AXES[key], node):
            value = _AXES[key].read(node)
            if isinstance(value, list) and len(value) > 1:
                axis = spell([[item] for item in value])
                warn(f"{key} is the one value {spell(value)}. For an axis, write {axis}.")
    return {key: _Given(node, place)}


def _splits(key: Key, text: str) -> bool:
    """Whether the commas of an override make an axis, as in `sims=8,32`."""
    return not (key.is_list or key.grouped or key.name in _SINGLE or os.path.lexists(text))


def _flattened(prefix: str, mapping: yaml.Node) -> Iterator[tuple[str, yaml.Node, int]]:
    for name, node in mapping.value:
        key = prefix + (name.value if isinstance(name, yaml.ScalarNode) else describe(name))
        if key in _SECTIONS and isinstance(node, yaml.MappingNode):
            yield from _flattened(f"{key}.", node)
        elif key not in _SECTIONS or node.value != "":  # a heading whose lines are commented out
            yield key, node, name.start_mark.line + 1


def _check_key(key: str, node: yaml.Node) -> None:
    if key in _KEYS:
        return
    if key in _SECTIONS:
        example = next(name for name in _KEYS if name.startswith(f"{key}."))
        raise UsageError(f"{key} is a section; got {describe(node)}. Set keys such as {example}.")
    if key in _CONFIG_KEYS or any(name.startswith(f"{key}.") for name in _CONFIG_KEYS):
        raise UsageError(
            f"unknown key {key!r}. It is a setting of training: put it under `train`, "
            f"as {TRAIN}{key}."
        )
    section = next((name for name in sorted(_SECTIONS)[::-1] if key.startswith(f"{name}.")), "")
    prefix = f"{section}." if section else ""
    inside = (name.removeprefix(prefix) for name in [*_KEYS, "cells"] if name.startswith(prefix))
    names = dict.fromkeys(prefix + name.partition(".")[0] for name in inside)
    raise unknown_name("key", shorten(key), names)


def _axes(entry: _Entry) -> dict[str, list[str]]:
    """Each key's values, checked, and spelled as an override takes them."""
    axes = {}
    for name, given in entry.items():
        key = _AXES[name]
        with blaming(given.place):
            if name in _SINGLE and isinstance(given.node, yaml.SequenceNode):
                raise UsageError(f"{name} takes one value. Give each its own entry in `cells`.")
            nodes = given.node.value if _is_axis(key, given.node) else [given.node]
            if not nodes:
                raise UsageError(f"the grid is empty, since {name} has no values. Add one.")
            axes[name] = list(dict.fromkeys(_spelled(name, node) for node in nodes))
    return axes


def _is_axis(key: Key, node: yaml.Node) -> bool:
    """Of a key that takes a list, only a list of lists is. Patterns vary as a list of texts."""
    if not isinstance(node, yaml.SequenceNode):
        return False
    if key.grouped:
        return all(isinstance(n, yaml.ScalarNode) and not n.value.isdigit() for n in node.value)
    return not key.is_list or any(isinstance(item, yaml.SequenceNode) for item in node.value)


def _spelled(name: str, node: yaml.Node) -> str:
    if name in _OPTION_KEYS:  # each search has its own bounds, and checks them later
        if not isinstance(node, yaml.ScalarNode):
            raise UsageError(f"{name} takes a value or a list of values; got {describe(node)}.")
        return str(node.value)
    return spell(_KEYS[name].read(node))


def _setting(name: str, given: _Given) -> str:
    with blaming(given.place):
        if name == "seed" and isinstance(given.node, yaml.SequenceNode):
            raise UsageError(
                "seed takes one value, since cells are compared on the same games. "
                f"Raise `games` for more of those, or vary {TRAIN}seed for more runs."
            )
        return f"{name}={_spelled(name, given.node)}"


_Axes: TypeAlias = tuple[str, dict[str, list[str]]]  # with their place


def _by_agent(grids: list[_Axes]) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """For each agent of each grid: its search's name, and the axes that apply to it."""
    for place, axes in grids:
        for agent in axes.get("agent", ["null"]):
            with blaming(place):
                words = _words(agent)
                has = make_search(words[0]).option_values().keys()
            own = {k: v for k, v in axes.items() if k not in _OPTION_KEYS or k in has}
            yield words[0], {**own, "agent": [agent]}


def _words(agent: str) -> list[str]:
    if not (words := (_value("agent", agent) or "").split()):
        raise UsageError("the grid is empty, since it names no agent. Add one: `agent: greedy`.")
    return words


def _value(name: str, spelled: str) -> str | None:
    value = _KEYS[name].read(compose(spelled) or unquoted(""))
    return None if value is None else str(value)


def _check_options_are_used(entry: _Entry, grids: list[_Axes]) -> None:
    searches = dict.fromkeys(name for name, _ in _by_agent(grids))
    for key, given in entry.items():
        owners = [name for name, kind in SEARCHES.items() if key in keys_of(kind)]
        if owners and not searches.keys() & set(owners):
            raise UsageError(
                f"{given.place}: {key} is an option of {', '.join(owners)}, and not of "
                f"{', '.join(searches)}. Leave it out, or change the agent."
            )


def _points(place: str, axes: dict[str, list[str]], forced: _Entry) -> Iterator[Point]:
    for values in product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        own = [f"{name}={text}" for name, text in chosen.items() if name in _CELL_KEYS]
        cell = parse_options(CellSettings, own, "cell")
        search, *inline = _words(chosen["agent"])
        passed = {k: f"{k}={v}" for k, v in chosen.items() if k in _OPTION_KEYS | _SETUP_KEYS}
        # What stands beside the search's name outranks the file's keys, but not an override.
        settings = (*passed.values(), *inline, *(v for k, v in passed.items() if k in forced))
        recipe = _value(_RECIPE, chosen.pop(_RECIPE)) if _RECIPE in chosen else None
        training = [
            f"{k.removeprefix(TRAIN)}={v}" for k, v in chosen.items() if k.startswith(TRAIN)
        ]
        if training and recipe is None:
            raise UsageError(
                f"{place}: `train` names no config. Add one, as in `{_RECIPE}: 2048-alphazero`."
            )
        yield Point(place, cell, search, settings, recipe, tuple(training))
