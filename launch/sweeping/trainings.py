"""The training runs of a sweep: their configs, and their folders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

from chancezero.configs.loading import Values, as_overrides, flatten, load_config
from chancezero.configs.schema import Config, ResourcesConfig, WandbConfig, unused_sections
from chancezero.configs.stored import load_stored_config
from chancezero.errors import RunError, UsageError, blaming
from chancezero.evaluation.sweeps.folder import SweepFolder
from chancezero.evaluation.sweeps.grid import TRAIN, Point
from chancezero.hardware import Resources
from chancezero.launch.sweeping.run_index import (
    Request,
    RunIndex,
    content_digest,
    named_files,
    recipe_digest,
    stem_of,
)
from chancezero.runs.checkpoints import newest_checkpoint
from chancezero.runs.folder import RunFolder

SHARE_KEYS = ("resources.cpus", "resources.gpus")


@dataclass(frozen=True, eq=False)
class Training:
    source: str
    overrides: tuple[str, ...]
    kept: Values  # of the stored runs' settings, where the recipe has changed since
    config: Config  # the run's own, if it has begun
    folder: Path
    name: str  # that the runs which differ only by seed share
    request: Request
    resources: ResourcesConfig  # as asked for; null is left to the sweep
    begun_with: Resources | None

    @property
    def begun(self) -> bool:
        return RunFolder(self.folder).config.exists()

    def finished(self) -> bool:
        with suppress(UsageError):  # training will say what is wrong
            checkpoint = newest_checkpoint(RunFolder(self.folder).checkpoints, lambda _: None)
            return bool(checkpoint and checkpoint.finished)
        return False

    def check_unchanged(self) -> None:
        """Hours may pass between a sweep's start and a run's."""
        files = named_files(self.config)
        changed = [
            files[key]
            for key, digest in self.request.contents.items()
            if content_digest(key, files[key]) != digest
        ]
        changed += [self.source] * (recipe_digest(self.source) != self.request.recipe)
        if changed:
            raise RunError(f"{changed[0]} has changed since the sweep began. Run the sweep again.")

    def words(self, *tracking: str) -> list[str]:
        """For `train`. Its own overrides outrank the `tracking` ones."""
        if self.begun:
            return [*tracking, *(each for each in self.overrides if each.startswith("wandb."))]
        self.check_unchanged()
        return [self.source, *tracking, *self.overrides, *as_overrides(self.kept)]


@dataclass(eq=False)
class _Asked:
    source: str
    label: str | None
    overrides: tuple[str, ...]
    config: Config  # by the recipe as it is now
    request: Request
    name: str | None = None


class Trainings:
    """Gives each request and seed one run folder, the same one every time. Where a recipe has
    changed since the sweep began, its new runs keep to the stored ones' settings, and so compare.
    """

    def __init__(self, folder: SweepFolder, wandb: WandbConfig, points: Sequence[Point]) -> None:
        self.index = RunIndex(folder)
        self.kept: dict[str, Values] = {}  # by recipe: what the stored runs have and it has not
        self._content_digest = cache(content_digest)
        self._stored_config = cache(load_stored_config)
        # A default is left out, since it would outrank the recipe and W&B's variables.
        shared = flatten(replace(wandb, name=None))
        tracking = {
            key: each for key, each in shared.items() if each != flatten(WandbConfig())[key]
        }
        # The sweep plays the final games itself.
        self._inherited = as_overrides({"wandb": tracking, "eval": {"final_games": 0}})

        self._asked: dict[tuple[str, ...], _Asked] = {}
        for point in points:
            if point.recipe and _words(point) not in self._asked:
                with blaming(point.place):
                    self._asked[_words(point)] = self._ask(point)
        self._name_runs(folder)
        self._trainings: dict[Path, Training] = {}

    def __iter__(self) -> Iterator[Training]:
        """Every recipe's first seed, then every second one, so that a machine's drift favours
        none."""
        seeds = list(dict.fromkeys(each.config.seed for each in self._trainings.values()))
        return iter(sorted(self._trainings.values(), key=lambda t: seeds.index(t.config.seed)))

    def add(self, point: Point) -> Training:
        asked = self._asked[_words(point)]
        assert asked.name is not None
        folder = self.index.folder(asked.name, asked.config.seed)
        if folder not in self._trainings:
            config, stored = asked.config, RunFolder(folder).config
            kept: Values = {}
            if os.path.lexists(stored):
                config = self._stored_config(stored)
            elif kept := self._kept_for(asked):
                config = load_config(asked.source, [*asked.overrides, *as_overrides(kept)])
                self.kept.setdefault(asked.source, {}).update(kept)
            self._trainings[folder] = Training(
                asked.source,
                asked.overrides,
                kept,
                config,
                folder,
                asked.name,
                asked.request,
                asked.config.resources,
                _begun_with(RunFolder(folder), config),
            )
        return self._trainings[folder]

    def _ask(self, point: Point) -> _Asked:
        source, *typed = _words(point)
        overrides = (*self._inherited, *typed)
        config = load_config(source, overrides)
        if not any(asdict(config.stop).values()):
            raise UsageError(f"this training would never stop. Set {TRAIN}stop.minutes.")
        digests = {key: self._content_digest(key, n) for key, n in named_files(config).items()}
        contents = {key: digest for key, digest in digests.items() if digest}
        request = Request.of(source, [each.partition("=")[0] for each in typed], config, contents)
        return _Asked(source, point.cell.label, overrides, config, request)

    def _name_runs(self, folder: SweepFolder) -> None:
        record = folder.earlier_record()
        labels = {
            run.rpartition("-seed")[0]: label
            for run, label in (record.runs if record else {}).items()
        }
        # A request that sets few keys also fits the runs of those that set more.
        ordered = sorted(self._asked.values(), key=lambda each: -len(each.request.settings))
        for asked in ordered:
            fitting = (n for n in self.index.unlisted() if self._fits(asked, n, labels.get(n)))
            self._name(asked, self._find(asked) or next(fitting, None))
        for asked in (each for each in ordered if each.name is None):
            kept = self._kept_for(asked)
            same = (n for n in self.index.unlisted() if self._differences(asked, n) in ({}, kept))
            found = self._find(asked) or next(same, None)
            self._name(asked, found or self.index.new_name(asked.source, asked.request))

    def _find(self, asked: _Asked) -> str | None:
        def agrees(name: str) -> bool:
            """Runs that keep a recipe's earlier values are not what their request comes to now."""
            if name in self.index.stored:
                return not asked.request.settings.keys() & self._differences(asked, name).keys()
            others = (each for each in self._asked.values() if each.name == name)
            return all(self._kept_for(each) == self._kept_for(asked) for each in others)

        return self.index.find(asked.request, agrees)

    def _name(self, asked: _Asked, name: str | None) -> None:
        if name is not None:
            asked.name = name
            self.index.add(asked.request, name)

    def _fits(self, asked: _Asked, name: str, label: str | None) -> bool:
        """Whether these runs, which are not in the index, were asked for in the same words. Their
        `label` is the user's own, or else has the keys that set them apart from the others."""
        if label is None or name.rpartition("-")[0] != stem_of(asked.source):
            return False
        settings = asked.request.settings.keys()
        named = set(re.findall(r"([\w.]+)=", label)) & flatten(asked.config).keys()
        labelled = named <= settings if named else label in (asked.label, Path(asked.source).stem)
        return labelled and not settings & self._differences(asked, name).keys()

    def _kept_for(self, asked: _Asked) -> Values:
        stored = [each for each in self._asked.values() if each.name in self.index.stored]
        kin = [each for each in stored if each.name == asked.name] or [
            each for each in stored if each.request.recipe == asked.request.recipe
        ]
        return {
            key: value
            for each in kin
            for key, value in self._differences(each, each.name or "").items()
            if key not in asked.request.settings
        }

    def _differences(self, asked: _Asked, name: str) -> Values:
        """Where the stored runs of that name have other values than the request comes to now."""
        stored = flatten(self._stored_config(RunFolder(self.index.stored[name]).config))
        ignored = ("seed", "wandb", *unused_sections(asked.config.algorithm.name))
        return {
            key: stored.get(key)
            for key, value in flatten(asked.config).items()
            if stored.get(key) != value
            and key.partition(".")[0] not in ignored
            and not (key in SHARE_KEYS and value is None)
        }


def _begun_with(folder: RunFolder, config: Config) -> Resources | None:
    """A run that left its resources open took all there were, which its record has."""
    if not folder.config.exists():
        return None
    plan = {}
    with suppress(UsageError, LookupError):
        plan = folder.read_record()["launches"][-1]["plan"]
    cpus, gpus = (getattr(config.resources, key) or plan.get(key, 0) for key in ("cpus", "gpus"))
    return Resources(cpus, gpus) if cpus else None


def _words(point: Point) -> tuple[str, ...]:
    """The config's name, and the overrides."""
    game = as_overrides({"game": point.cell.game} if point.cell.game else {})
    return (point.recipe or "", *game, *point.training)
