"""From a grid's points to cells with names. Every mistake shows here, before a game is played."""

from __future__ import annotations

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from math import ceil
from pathlib import Path
from typing import Any

from chancezero.agents import Agent, model_name, search_type
from chancezero.configs.agent_choice import make_search, prepare_agent
from chancezero.configs.loading import as_overrides, flatten, parse_options, spell
from chancezero.configs.schema import Config, unused_sections
from chancezero.configs.stored import with_defaults
from chancezero.errors import RunError, UsageError, blaming, unknown_name
from chancezero.evaluation.backlog import least_games
from chancezero.evaluation.play import Scores, play
from chancezero.evaluation.report.text import Table
from chancezero.evaluation.sweeps import labels
from chancezero.evaluation.sweeps.folder import Cell, SweepFolder
from chancezero.evaluation.sweeps.grid import TRAIN, Grid, Point, check_size
from chancezero.evaluation.sweeps.sources import Source, find_sources, source_at
from chancezero.evaluation.sweeps.timing import time_a_state
from chancezero.evaluation.sweeps.trainings import Training, Trainings
from chancezero.exact.model import ExactModel
from chancezero.games import engine_game
from chancezero.games.own import is_own
from chancezero.models import (
    BUILTIN_MODELS,
    MODEL_FILE,
    is_named,
    load_model,
    open_model,
)
from chancezero.part_sources import code_digests
from chancezero.rules import Rules, Variant
from chancezero.searches.base import Search
from chancezero.wording import counted

_TOTALS = ("positions", "games", "seconds")

# A sweep that was stored before these options keeps the keys of its games.
_LATER_DEFAULTS = ("tree", "default"), ("prune", 0)


@dataclass(frozen=True)
class Playable:
    """A cell whose model has been opened and checked, and then let go: a sweep has too many to
    hold."""

    cell: Cell
    point: Point
    model: str | Path | None
    luck: bool
    workload: str | None  # equal where the same device is the faster; None if no GPU can help
    least: dict[bool, int]  # games a task, by whether it has a GPU
    table_bytes: int
    exact: ExactModel | None  # that it plays with, or measures regret against
    config: dict[str, Any] | None  # that trained the model

    def placed(self, device: str) -> Playable:
        """With its device, and the key of its games. A GPU rounds differently, so plays others."""
        cell = self.cell
        model = cell.model_digest or self.model
        options = dict(each for each in cell.options.items() if each not in _LATER_DEFAULTS)
        played = [cell.game, cell.rules, cell.agent, options, model, cell.seed, device]
        played += [self.luck, self.point.cell.regret, *cell.code.values()]
        key = hashlib.sha256(json.dumps(played, sort_keys=True).encode()).hexdigest()[:20]
        return replace(self, cell=replace(cell, device=device, key=key))

    def shared_bytes(self) -> int:
        """Solves the game, if it needs that."""
        return self.table_bytes + (self.exact.shared_bytes() if self.exact else 0)

    def load(self) -> partial[Scores]:
        cell, (variant, agent) = self.cell, self._open()
        gpu, regret = cell.device == "cuda", self.exact if self.point.cell.regret else None
        return partial(play, variant, agent, cell.seed, gpu=gpu, with_luck=self.luck, regret=regret)

    def timer(self, gpu: bool, workers: int) -> partial[Scores]:
        return partial(time_a_state, *self._open(), gpu, ceil(self.cell.games / workers))

    def _open(self) -> tuple[Variant, Agent]:
        cell, point = self.cell, self.point
        variant, agent = prepare_agent(cell.game, point.search, point.settings, self.model)
        changed = [name for name, _ in cell.code.items() - code_digests(cell.code).items()]
        for name in changed + [str(cell.model)] * (agent.model.digest() != cell.model_digest):
            raise RunError(f"{name} has changed since the sweep began. Run the sweep again.")
        return variant, agent


@dataclass
class Entrant:
    """One run or model under one search: a cell, or the cells of a curve."""

    point: Point
    source: Source
    variant: Variant
    search: Search
    playables: list[Playable]  # none until its training has ended
    training: Training | None = None
    recipe: str | None = None  # of a run: what its repeats share
    seed: int | None = None  # of its training
    label: str = ""
    family: str = ""
    error: str | None = None

    @property
    def contest(self) -> str:
        return json.dumps(asdict(self.variant))

    @property
    def agent(self) -> tuple[str, ...]:
        """The search's name, and each option or setting that the sweep gives it, but the rules."""
        given, values = self.point.given(), self.search.option_values()
        options = [f"{key}={spell(value)}" for key, value in values.items() if key in given]
        return (self.search.name, *options, *self.table_settings)

    @property
    def table_settings(self) -> list[str]:
        return [f"{key}={text}" for key, text in self.point.given("ntuple.").items()]

    def settings(self) -> dict[str, Any]:
        """By the sweep's keys, as a table can hold them."""
        values: dict[str, Any] = self.point.given("ntuple.")
        if self.training:
            config = asdict(replace(self.training.config, resources=self.training.resources))
        elif self.playables and (saved := self.playables[-1].config):
            config = with_defaults(saved)
        else:
            return values
        for key, value in flatten(json.loads(labels.recipe_of(config))).items():
            values[TRAIN + key] = spell(value) if isinstance(value, list) else value
        return values


class SweepPlan:
    def __init__(self, grid: Grid, folder: SweepFolder) -> None:
        self.settings = settings = grid.settings
        self.folder = folder
        self.faster: dict[str | None, str] = {}  # by workload: the device, once it is measured
        self._code_digests = cache(code_digests)
        sources, cells = [], 0
        for point in grid.points:
            with _blaming(point):
                sources.append(_sources(point))
            check_size(cells := cells + (sum(len(each.models) for each in sources[-1]) or 1))

        self.trainings = Trainings(folder, settings.wandb, grid.points)
        self.entrants: list[Entrant] = []
        for point, own in zip(grid.points, sources, strict=True):
            with _blaming(point):
                self.entrants += [self._existing(point, source) for source in own]
                self.entrants += [self._to_train(point)] if point.training else []
        self.run_labels = _run_labels(list(self.trainings))
        self.entrants = _named(self.entrants, self.run_labels)
        known = dict.fromkeys(entrant.label for entrant in self.entrants)
        if settings.baseline is not None and settings.baseline not in known:
            raise UsageError(f"baseline: {unknown_name('label', settings.baseline, known)}")

    def open_finished(self) -> list[Training]:
        """Opens the runs that have ended. Gives the others, in the order in which they train."""
        unfinished = []
        for training in self.trainings:
            if training.finished():
                self.open_trained(training)
            else:
                unfinished.append(training)
        return unfinished

    def open_trained(self, training: Training, error: str | None = None) -> None:
        """`error` is why it failed, if it did."""
        for entrant in (each for each in self.entrants if each.training is training):
            entrant.error = error
            try:
                if not error:
                    source = source_at(training.folder, entrant.point.cell.snapshots)
                    entrant.playables = self._playables(entrant.point, entrant.variant.name, source)
            except UsageError as refusal:
                entrant.error = str(refusal)

    def cells(self, gpus: int) -> list[tuple[Cell, Playable | None]]:
        """In the order of the grid. One whose model is still to be trained cannot be played."""
        cells: list[tuple[Cell, Playable | None]] = []
        for entrant, varied in zip(self.entrants, _varied(self.entrants), strict=True):
            placed = [each.placed(self._device(each, gpus) or "cpu") for each in entrant.playables]
            blank = self._cell(entrant.point, entrant.variant, entrant.search, entrant.source)
            for playable in placed or (None,):
                cell = playable.cell if playable else blank
                named = replace(cell, label=entrant.label, family=entrant.family, settings=varied)
                cells.append((replace(named, error=entrant.error), playable))
        return cells

    def table(self, gpus: int, schedule: str) -> Table:
        """The dry run's."""
        rows = []
        missing: dict[str | int, int] = {}
        for number, (cell, playable) in enumerate(self.cells(gpus), 1):
            left = cell.games - self._stored(cell) if playable else cell.games
            missing[cell.key or number] = max(left, missing.get(cell.key or number, 0))
            game = " ".join([cell.game, *as_overrides(cell.rules)])
            model = (cell.model or "") + ("" if playable else " (to train)")
            rows.append([str(number), game, cell.label, model, f"{cell.games:,}", f"{left:,}"])
        games = counted(sum(missing.values()), "game")
        note = f"{counted(len(rows), 'cell')}, and {games} to play. {schedule}"
        if any(each.source.curve and not each.playables for each in self.entrants):
            note += " Each of their snapshots will be a cell."
        return Table.plain(["cell", "game", "label", "model", "games", "to play"], rows, note)

    def unmeasured(self, gpus: int) -> list[Playable]:
        """One of each workload whose device is still open."""
        playables = [each for entrant in self.entrants for each in entrant.playables]
        return list({e.workload: e for e in playables if not self._device(e, gpus)}.values())

    def _device(self, playable: Playable, gpus: int) -> str | None:
        """Stored games decide before any timing does, so that a resume never plays them again."""
        if playable.workload is None:
            return "cpu"
        on_cpu, on_gpu = (self._stored(playable.placed(each).cell) for each in ("cpu", "cuda"))
        if on_gpu > on_cpu and (gpus or on_gpu == playable.cell.games):
            return "cuda"
        return "cpu" if on_cpu or not gpus else self.faster.get(playable.workload)

    def _stored(self, cell: Cell) -> int:
        return cell.games - sum(map(len, self.folder.store(cell).missing(cell.games)))

    def _existing(self, point: Point, source: Source) -> Entrant:
        game = point.cell.game or _game_of(source.models[-1])
        playables = self._playables(point, game, source)
        last = playables[-1]
        search = search_type(point.search)(**last.cell.options)
        entrant = Entrant(point, source, last.cell.variant, search, playables)
        is_run = source.curve or (isinstance(last.model, Path) and last.model.is_dir())
        if last.config and is_run:
            entrant.recipe = labels.recipe_of(with_defaults(last.config))
            entrant.seed = last.config.get("seed")
        return entrant

    def _to_train(self, point: Point) -> Entrant:
        training = self.trainings[point]
        config, asked = training.config, point.cell.game
        if asked and engine_game(asked).name != config.game:
            raise UsageError(f"game is {asked}, but train.game is {config.game}. Leave one out.")
        rules = [f"{k.removeprefix('rules.')}={text}" for k, text in point.given("rules.").items()]
        trained = as_overrides(config.rules.changes())
        variant = Variant(config.game, parse_options(Rules, [*trained, *rules], "rules"))
        options = [each for each in point.settings if "." not in each.partition("=")[0]]
        search = make_search(point.search, options)
        if point.given("ntuple.") and "ntuple" in unused_sections(config.algorithm.name):
            raise UsageError(
                f"ntuple.downgrade_from is for an n-tuple table, and {training.source} trains a "
                "net. Leave it out."
            )
        if point.cell.regret:
            ExactModel(variant)  # refuses a game that has no solution
        if config.net.imported:  # the sweep's own file names that class
            named = as_overrides({"net.name": config.net.name})
            point = replace(point, settings=(*named, *point.settings))
        source = Source(str(training.folder), (training.folder,), point.cell.snapshots)
        return Entrant(
            point, source, variant, search, [], training, training.request.name, config.seed
        )

    def _playables(self, point: Point, game: str, source: Source) -> list[Playable]:
        playables = []
        for model in source.models:
            variant, agent = prepare_agent(game, point.search, point.settings, model)
            made = agent.model.training
            config = made.get("config")
            totals = {name: made[name] for name in _TOTALS if name in made}
            function = model if is_named(model) else None
            cell = replace(
                self._cell(point, variant, agent.search, source),
                model=source.name if model is None else str(model),
                model_digest=agent.model.digest(),
                code=self._code_digests((variant.name, point.search, function, *point.settings)),
                training={**({"seed": config.get("seed")} if config else {}), **totals},
            )
            perfect = agent.model.traits.perfect
            exact = ExactModel(variant) if perfect or point.cell.regret else None
            learned = perfect or bool(cell.model_digest)
            luck = agent.model.traits.points and (
                learned if point.cell.luck is None else point.cell.luck
            )
            least = {gpu: least_games(agent, gpu=gpu) for gpu in (False, True)}
            room = 0 if perfect else agent.model.shared_bytes()
            workload = _workload(agent, cell)
            playables.append(
                Playable(cell, point, model, luck, workload, least, room, exact, config)
            )
        return playables

    def _cell(self, point: Point, variant: Variant, search: Search, source: Source) -> Cell:
        return Cell(
            label="",
            family="",
            game=variant.name,
            rules=variant.rules.changes(),
            agent=search.name,
            options=search.option_values(),
            model=source.name,
            seed=self.settings.seed,
            games=point.cell.games,
            run=source.name,
            curve=source.curve,
            own_milestones=engine_game(variant).milestone_names if is_own(variant.name) else [],
        )


@contextmanager
def _blaming(point: Point) -> Iterator[None]:
    """Names the entry, and words `eval`'s advice as a sweep takes it."""
    with blaming(point.place):
        try:
            yield
        except UsageError as error:
            text = re.sub(r"(Use|with) --game ?", r"\1 game=", str(error))
            raise UsageError(text.replace("Add --model ", "Add model=MODEL ")) from None


def _sources(point: Point) -> list[Source]:
    if point.training:
        if point.cell.model is not None:
            raise UsageError(
                "`model` and `train` both say what plays. Leave one out, or set it to null here."
            )
        return []
    if point.cell.model is None:
        return [Source(model_name(search_type(point.search), None), (None,))]
    return find_sources(point.cell.model, point.cell.snapshots)


def _game_of(model: str | Path | None) -> str:
    if not isinstance(model, Path):
        if model is not None and model not in BUILTIN_MODELS:
            open_model(model, Config().game)  # a misspelled name is the first thing to say
        raise UsageError("this cell has no game. Add one, as in game=2048.")
    return load_model(model / MODEL_FILE if model.is_dir() else model).game


def _workload(agent: Agent, cell: Cell) -> str | None:
    """A search that takes a game at a time makes batches so small that the engine's own kernels,
    on every core, are the faster."""
    model, batches = agent.model, agent.search.batches_games
    if model.net_size and (batches or not model.native):
        return json.dumps([cell.game, cell.rules, model.description(), batches, cell.games])
    return None


def _varied(entrants: list[Entrant]) -> list[dict[str, Any]]:
    """For each: the settings of its training and of its table in which the entrants differ."""
    settings = [each.settings() for each in entrants]
    values: dict[str, set[Any]] = defaultdict(set)
    for own in settings:
        for key, value in own.items():
            values[key].add(value)
    return [{key: own[key] for key in own if len(values[key]) > 1} for own in settings]


def _run_labels(trainings: list[Training]) -> dict[Path, str]:
    """What sets each recipe apart from the others: its config's name, and its overrides."""
    described = [
        [
            Path(each.source).stem,
            *(o for o in each.overrides if not o.startswith(("seed=", "wandb."))),
        ]
        for each in trainings
    ]
    return {
        each.folder: labels.printable(" ".join(own) or Path(each.source).stem)
        for each, own in zip(trainings, labels.differences(described), strict=True)
    }


def _named(entrants: list[Entrant], run_labels: dict[Path, str]) -> list[Entrant]:
    """Gives the entrants of one row one label, and every row of a contest another."""

    def agent(each: Entrant) -> tuple[object, ...]:
        search = each.search.name, repr(each.search.option_values()), *each.table_settings
        return (each.contest, search, each.point.cell.label, each.source.curve)

    # Of entries that name the same cell, the one with the most games stands.
    same = labels.grouped(entrants, lambda each: (*agent(each), each.source.models))
    entrants = [max(group, key=lambda each: each.point.cell.games) for group in same]
    rows = [
        row
        for runs in labels.grouped(entrants, lambda e: (*agent(e), e.recipe or id(e)))
        for row in labels.repeats(
            runs, lambda e: e.seed, lambda e: e.point.place, lambda e: e.point.cell.model
        )
    ]
    for contest in labels.grouped(rows, lambda row: row[0].contest):
        for namesakes in labels.grouped(contest, lambda row: row[0].point.cell.label):
            _label(namesakes, run_labels)
        for row, label in zip(
            contest, labels.distinct([row[0].label for row in contest]), strict=True
        ):
            for entrant in row:
                entrant.label = label
    for entrant in entrants:
        if entrant.training and (given := entrant.point.cell.label):
            own = {each.recipe for each in entrants if each.point.cell.label == given}
            if len(own) == 1:
                run_labels[entrant.training.folder] = labels.printable(given)
    return entrants


def _label(rows: list[list[Entrant]], run_labels: dict[Path, str]) -> None:
    """The rows have the same `label`, or none. To a label is added what tells them apart."""
    described = []
    for row in rows:
        names = [run_labels[e.training.folder] if e.training else e.source.name or "" for e in row]
        model = labels.shared_name(names)
        described.append([*row[0].agent, *([f"with {model}"] if model else [])])
    given = rows[0][0].point.cell.label
    for row, parts in zip(rows, labels.differences(described) if given else described, strict=True):
        start = [given] if given else []
        family = [f"{p.partition('=')[0]}=*" if p in row[0].agent[1:] else p for p in parts]
        for entrant in row:
            entrant.label = labels.printable(" ".join(start + parts))
            entrant.family = labels.printable(" ".join(start + family))
