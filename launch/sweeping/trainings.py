"""The training runs of a sweep: their configs, their folders, and training them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from chancezero.configs.loading import as_overrides, load_config
from chancezero.configs.schema import Config, WandbConfig
from chancezero.configs.stored import load_stored_config
from chancezero.configs.yaml_files import former_config
from chancezero.errors import RunError, UsageError
from chancezero.evaluation.sweeps.grid import TRAIN, Point
from chancezero.evaluation.sweeps.labels import recipe_of
from chancezero.launch.training.head_start import version_for_table
from chancezero.launch.training.job import run_training
from chancezero.launch.training.run_folder import RunFolder
from chancezero.learner.checkpoints import newest_checkpoint


@dataclass(frozen=True)
class Training:
    source: str
    overrides: tuple[str, ...]
    config: Config
    folder: Path

    @cached_property
    def recipe(self) -> str:
        return recipe_of(asdict(self.config))

    def finished(self) -> bool:
        with suppress(UsageError):  # training will say what is wrong
            checkpoint = newest_checkpoint(RunFolder(self.folder).checkpoints, lambda _: None)
            return bool(checkpoint and checkpoint.finished)
        return False

    def run(self, address: str | None) -> None:
        try:
            run_training(self.source, self.overrides, self.folder, address=address)
        except RunError as error:
            if isinstance(error.__cause__, RunError):
                raise error.__cause__ from None  # without its advice, since the sweep resumes it
            raise


class Trainings:
    """Gives each config and seed one run folder under `folder`, the same one every time."""

    def __init__(
        self,
        folder: Path,
        wandb: WandbConfig,
        resources: dict[str, int | None],
        points: Sequence[Point],
    ) -> None:
        self._folder = folder
        # The sweep plays the final games itself.
        inherited = {
            "wandb": asdict(replace(wandb, name=None)),
            "resources": {name: count for name, count in resources.items() if count is not None},
            "eval": {"final_games": 0},
        }
        self._inherited = as_overrides(inherited)
        self._trainings: dict[tuple[str, int], Training] = {}
        self._older = {
            point.recipe
            for point in points
            if point.recipe and self._shows_an_older_sweep(point.recipe, self._overrides(point))
        }

    def __iter__(self) -> Iterator[Training]:
        """Every recipe's first seed, then every second one, so that a machine's drift favours
        none."""
        seeds = list(dict.fromkeys(seed for _, seed in self._trainings))
        return iter(sorted(self._trainings.values(), key=lambda t: seeds.index(t.config.seed)))

    def add(self, point: Point) -> Training:
        assert point.recipe is not None
        overrides = self._overrides(point)
        older = point.recipe in self._older and not self._has_run(point.recipe, overrides)
        version = version_for_table(point.recipe, overrides, prefer_former=older)
        config = load_config(version, overrides)
        if not any(asdict(config.stop).values()):
            raise UsageError(f"this training would never stop. Set {TRAIN}stop.minutes.")
        key = (recipe_of(asdict(config)), config.seed)
        if key not in self._trainings:
            stem = re.sub(r"[^\w.-]", "-", Path(point.recipe).stem)[:60]
            name = f"{stem}-{hashlib.sha256(key[0].encode()).hexdigest()[:8]}-seed{config.seed}"
            folder = self._existing.get(key, self._folder / name)
            self._trainings[key] = Training(version, overrides, config, folder)
        return self._trainings[key]

    def _overrides(self, point: Point) -> tuple[str, ...]:
        game = as_overrides({"game": point.cell.game} if point.cell.game else {})
        return (*self._inherited, *game, *point.training)

    def _shows_an_older_sweep(self, source: str, overrides: tuple[str, ...]) -> bool:
        """Whether this row has run only in the recipe's former version, with no table that made
        it. The sweep's other rows then keep to that version, so that they compare."""
        former = former_config(source)
        return (
            former is not None
            and self._has_run(former, overrides)
            and not self._has_run(source, overrides)
            and version_for_table(source, overrides) == source
        )

    def _has_run(self, version: str, overrides: tuple[str, ...]) -> bool:
        with suppress(UsageError):
            if self._existing:
                recipe = recipe_of(asdict(load_config(version, overrides)))
                return any(recipe == each for each, _ in self._existing)
        return False

    @cached_property
    def _existing(self) -> dict[tuple[str, int], Path]:
        """By config and not by name, so that a release with more keys finds its runs again."""
        found = {}
        for path in sorted(self._folder.glob("*/config.yaml")):
            with suppress(UsageError):
                config = load_stored_config(path)
                found[recipe_of(asdict(config)), config.seed] = path.parent
        return found
