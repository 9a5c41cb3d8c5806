"""The training runs of a sweep: their configs, and the folders in which it finds them again."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import yaml

from chancezero import configs
from chancezero.configs.loading import (
    Values,
    as_overrides,
    file_values,
    flatten,
    load_config,
    override_values,
)
from chancezero.configs.schema import Config, ResourcesConfig, WandbConfig, unused_sections
from chancezero.configs.stored import load_stored_config, stored_values
from chancezero.configs.yaml_files import is_builtin, read_with_bases
from chancezero.errors import RunError, UsageError, blaming
from chancezero.evaluation.sweeps.folder import Request, SweepFolder
from chancezero.evaluation.sweeps.grid import TRAIN, Point
from chancezero.evaluation.teacher_games import GamesFile, files_in
from chancezero.files import user_path
from chancezero.hardware import Resources
from chancezero.models import BUILTIN_MODELS, MODEL_FILE, load_model
from chancezero.part_sources import code_digests
from chancezero.runs.checkpoints import newest_checkpoint
from chancezero.runs.folder import RunFolder

_SHARE_KEYS = ("resources.cpus", "resources.gpus")
_FILE_KEYS = ("start_from", "teacher.model", "teacher.saved")


@dataclass(frozen=True, eq=False)
class Training:
    source: str
    overrides: tuple[str, ...]
    config: Config  # the run's own, if it has begun
    request: Request
    resources: ResourcesConfig  # as asked for; null is left to the sweep
    folder: Path = Path()
    kept: tuple[str, ...] = ()  # overrides for the stored runs' settings, if the recipe has changed
    begun_with: Resources | None = None

    @property
    def begun(self) -> bool:
        return os.path.lexists(RunFolder(self.folder).config)

    def finished(self) -> bool:
        with suppress(UsageError):  # training will say what is wrong
            checkpoint = newest_checkpoint(RunFolder(self.folder).checkpoints, lambda _: None)
            return bool(checkpoint and checkpoint.finished)
        return False

    def words(self, *tracking: str) -> list[str]:
        """For `train`. Its own overrides outrank the `tracking` ones."""
        if self.begun:
            return [*tracking, *(each for each in self.overrides if each.startswith("wandb."))]
        # Hours may pass between a sweep's start and a run's.
        values, now = flatten(self.config), _contents(*_named_in(self.config))
        changed = [
            values.get(k, k) for k, was in self.request.contents.items() if now.get(k) != was
        ]
        changed += [self.source] * (_recipe_digest(self.source) != self.request.recipe)
        if changed:
            raise RunError(f"{changed[0]} has changed since the sweep began. Run the sweep again.")
        return [self.source, *tracking, *self.overrides, *self.kept]


class Trainings:
    """Gives each request and seed one run folder, NAME-seedN, and the same one every time. Where a
    recipe has changed since the sweep began, its new runs keep to the stored ones' settings, and so
    compare with them."""

    def __init__(self, folder: SweepFolder, wandb: WandbConfig, points: Sequence[Point]) -> None:
        self._folder = folder
        self._contents = cache(_contents)
        self._stored = {  # by name
            _name_of(path.parent.name): stored_values(path)
            for path in sorted(folder.runs.glob("*-seed*/config.yaml"))
        }
        self._configs = dict(self._stored)  # and of the runs to come
        self.requests = [each for each in folder.read_requests() if each.name in self._stored]

        # A default is left out, since it would outrank the recipe and W&B's variables.
        shared, defaults = flatten(replace(wandb, name=None)), flatten(WandbConfig())
        tracking = {key: value for key, value in shared.items() if value != defaults[key]}
        # The sweep plays the final games itself.
        self._inherited = as_overrides({"wandb": tracking, "eval": {"final_games": 0}})
        asked = {point.training: point for point in points if point.training}
        unplaced = {words: self._ask(point) for words, point in asked.items()}
        _check_keys_are_used(list(unplaced.values()))
        # A request that sets few keys also fits the runs of those that set more.
        for words in sorted(asked, key=len, reverse=True):
            self._adopt(unplaced[words], asked[words].cell.label)

        by_folder: dict[Path, Training] = {}
        self._by_words = {}
        for words, training in zip(asked, map(self._placed, unplaced.values()), strict=True):
            self._by_words[words] = by_folder.setdefault(training.folder, training)

    def __iter__(self) -> Iterator[Training]:
        """Every recipe's first seed, then every second one, so that a machine's drift favours
        none."""
        trainings = dict.fromkeys(self._by_words.values())
        seeds = list(dict.fromkeys(each.config.seed for each in trainings))
        return iter(sorted(trainings, key=lambda each: seeds.index(each.config.seed)))

    def __getitem__(self, point: Point) -> Training:
        return self._by_words[point.training]

    def _ask(self, point: Point) -> Training:
        """By the recipe as it is now."""
        source, *typed = point.training
        stem = re.sub(r"[^\w.-]", "-", Path(source).stem)[:60]
        with blaming(point.place):
            try:
                config = load_config(source, overrides := (*self._inherited, *typed))
            except UsageError:
                overrides = (*self._recipe_as_stored(source, stem, typed), *overrides)
                config = load_config(source, overrides)
            if not any(asdict(config.stop).values()):
                raise UsageError(f"this training would never stop. Set {TRAIN}stop.minutes.")
        values, keys = flatten(config), [each.partition("=")[0] for each in typed]
        settings = {k: values[k] for k in keys if k != "seed" and not k.startswith("wandb.")}
        known_by = _recipe_digest(source), settings, self._contents(*_named_in(config))
        request = Request(f"{stem}-{_digest(known_by)[:8]}", *known_by)
        return Training(source, overrides, config, request, config.resources)

    def _recipe_as_stored(self, source: str, stem: str, typed: Sequence[str]) -> list[str]:
        """Overrides from a stored run of these settings, which today's recipe may refuse."""
        asked = {key: value for key, value in override_values(typed).items() if key != "seed"}
        for name, stored in self._stored.items():
            if name.rpartition("-")[0] == stem and stored | asked == stored:
                return as_overrides({key: stored[key] for key in file_values(source)})
        return []

    def _adopt(self, training: Training, given_label: str | None) -> None:
        """Lists the runs of a sweep that had no index, if they were asked for in the same words.
        Their label is the user's own, or else has the keys that set them apart from the others."""
        request, record = training.request, self._folder.earlier_record
        values = flatten(training.config)
        keys, stem = request.settings.keys(), request.name.rpartition("-")[0]
        for run, label in record.runs.items() if record else ():
            if (name := _name_of(run)) not in self._unlisted() or name.rpartition("-")[0] != stem:
                continue
            named = set(re.findall(r"([\w.]+)=", label)) & values.keys()
            fits = named <= keys if named else label in (given_label, Path(training.source).stem)
            found = replace(request, name=name)
            agrees = keys.isdisjoint(self._differences(values, found))
            if fits and agrees and not any(map(request.same_words, self.requests)):
                self.requests.append(found)

    def _placed(self, training: Training) -> Training:
        request, config = training.request, training.config
        answers = [each for each in reversed(self.requests) if request.same_contents(each)]
        own = [each for each in answers if request.same_words(each)][:1]
        values = flatten(config)
        kept = {
            key: value
            for each in own or self.requests
            if each.recipe == request.recipe and each.name in self._stored
            for key, value in self._differences(values, each).items()
            if key not in each.settings | request.settings
        }
        if kept:
            config = load_config(training.source, [*training.overrides, *as_overrides(kept)])
            values = flatten(config)

        # Failing the same words, any others that came to the same config will do.
        answers += [Request(name, "", {}, {}) for name in self._unlisted()]
        alike = (each for each in answers if not self._differences(values, each))
        found = own[0] if own else next(alike, request)
        listed = replace(request, name=found.name, contents=request.contents | found.contents)
        if own:
            self.requests[self.requests.index(found)] = listed
        else:
            self.requests.append(listed)
        self._configs.setdefault(found.name, values)

        folder = RunFolder(self._folder.runs / f"{found.name}-seed{config.seed}")
        training = replace(training, request=replace(request, name=found.name), folder=folder.path)
        if not training.begun:
            return replace(training, config=config, kept=tuple(as_overrides(kept)))
        config = load_stored_config(folder.config)
        return replace(training, config=config, begun_with=_begun_with(folder, config))

    def _unlisted(self) -> list[str]:
        return sorted(self._stored.keys() - {each.name for each in self.requests})

    def _differences(self, ours: Values, request: Request) -> Values:
        """The values of the request's runs, where they are not `ours`."""
        theirs = self._configs[request.name]
        ignored = ["seed", "wandb", *unused_sections(str(theirs["algorithm.name"]))]
        if request.name in self._stored:  # their share, which the sweep may have filled in
            ignored += [k for k in _SHARE_KEYS if ours[k] is None and k not in request.settings]
        return {
            key: theirs.get(key)
            for key in ours | theirs
            if ours.get(key) != theirs.get(key) and {key, key.partition(".")[0]}.isdisjoint(ignored)
        }


def _check_keys_are_used(trainings: list[Training]) -> None:
    """Runs that differ only in a key that has no effect would be one run."""
    unused_by: dict[str, list[str | None]] = {}
    for each in trainings:
        name = each.config.algorithm.name
        for key in each.request.settings:
            unused = key.partition(".")[0] in unused_sections(name)
            unused_by.setdefault(key, []).append(name if unused else None)
    for key, names in unused_by.items():
        if all(names):
            raise UsageError(
                f"{TRAIN}{key} has no effect with algorithm.name={names[0]}, so it would set no "
                "run apart. Leave it out, or train another config."
            )


def _begun_with(folder: RunFolder, config: Config) -> Resources | None:
    """A run that left its resources open took all there were, which its record has."""
    plan = {}
    with suppress(UsageError, LookupError):
        plan = folder.read_record()["launches"][-1]["plan"]
    cpus, gpus = (getattr(config.resources, key) or plan.get(key, 0) for key in ("cpus", "gpus"))
    return Resources(cpus, gpus) if cpus else None


def _name_of(run: str) -> str:
    return run.rpartition("-seed")[0]


def _recipe_digest(source: str) -> str:
    """Comments do not count, nor does what a built-in config holds or builds on."""
    parts = []
    for name, root in reversed(read_with_bases(source)):
        if is_builtin(name) or Path(name).parent == Path(configs.__file__).parent:
            parts.append(Path(name).stem)
            break
        parts.append(yaml.serialize(root, canonical=True))
    return _digest(parts)


def _named_in(config: Config) -> list[tuple[str, str]]:
    """The keys whose values may name a file or a user's part, with those values."""
    values = flatten(replace(config, wandb=WandbConfig()))
    return [(key, value) for key, value in values.items() if isinstance(value, str)]


def _contents(*named: tuple[str, str]) -> dict[str, str]:
    """None for a model that comes with chancezero, nor for what cannot be read."""
    digests = code_digests([text for _, text in named])
    for key, name in named:
        path = user_path(name)
        with suppress(UsageError, OSError):  # training will say what is wrong
            if key == "teacher.saved":
                in_folder = files_in(RunFolder(path).teacher) or files_in(path)
                if files := in_folder if path.is_dir() else [GamesFile.open(path)]:
                    games = [(f.origin.seed, _hash(f.results.tobytes().hex())) for f in files]
                    digests[key] = _digest(games)
            elif key in _FILE_KEYS and name not in BUILTIN_MODELS:
                digests[key] = load_model(path / MODEL_FILE if path.is_dir() else path).digest()
    return digests


def _digest(value: object) -> str:
    return _hash(json.dumps(value, sort_keys=True))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
