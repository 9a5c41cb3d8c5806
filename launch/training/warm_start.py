"""What a run begins with, a model or a teacher, opened and checked before Ray starts."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from chancezero.agents import Agent, make_agent
from chancezero.configs.agent_choice import prepare_agent
from chancezero.configs.loading import flatten, spell
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.evaluation.teacher_games import GamesFile, Origin, files_in, unplayed
from chancezero.files import user_path
from chancezero.learner.algorithm import make_algorithm
from chancezero.models import TrainedModel, open_model
from chancezero.pretrained import PRETRAINED
from chancezero.rules import Variant
from chancezero.runs.checkpoints import Checkpoint
from chancezero.runs.folder import RunFolder, changed_keys
from chancezero.tensor_files import Tensors

PREPARING = "preparing"  # among a checkpoint's arrays until self-play has begun


@dataclass
class Teacher:
    origin: Origin
    files: list[GamesFile]  # in the run's folder
    borrowed: list[GamesFile] = field(default_factory=list)  # that it has yet to take a copy of
    agent: Agent | None = None  # if it has games to play


@dataclass
class WarmStart:
    snapshot: Tensors = field(default_factory=dict)  # of a trainer that has the starting model
    teacher: Teacher | None = None
    shared_bytes: int = 0  # that the teacher's model takes in Ray's object store
    preparing: bool = False  # whether a net has anything to do before self-play

    @property
    def borrows(self) -> bool:
        return bool(self.snapshot or (self.teacher and self.teacher.borrowed))


def open_warm_start(
    config: Config, folder: RunFolder, checkpoint: Checkpoint | None, warn: Callable[[str], None]
) -> WarmStart:
    """Opens only what the run has yet to use, and changes nothing."""
    start = WarmStart()
    if checkpoint:
        start.preparing = PREPARING in checkpoint.trainer
        for key in changed_keys(checkpoint, config):
            if key == "start_from" and config.start_from is not None:
                warn(f"start_from has no effect: {folder.path} goes on from its own checkpoint.")
            if key.startswith("teacher.") and config.teacher.wanted and not start.preparing:
                warn(f"{key} has no effect: self-play has begun in {folder.path}.")
    else:
        if config.start_from is not None:
            with _blaming("start_from"):
                start.snapshot = _starting_snapshot(config, config.start_from)
        wanted = config.teacher.wanted or bool(start.snapshot)
        start.preparing = wanted and not make_algorithm(config.algorithm).standalone
    if start.preparing and config.teacher.wanted:
        start.teacher = _open_teacher(config, folder, checkpoint)
        if start.teacher.agent:
            start.shared_bytes = start.teacher.agent.model.shared_bytes()
    return start


def seed_for(config: Config, purpose: str) -> int:
    """Not the run's own, whose games are those of its evaluations."""
    sequence = np.random.SeedSequence([config.seed, *purpose.encode()])
    return int(sequence.generate_state(1, np.uint64)[0] >> 1)


def _starting_snapshot(config: Config, source: str) -> Tensors:
    model = open_model(source, config.game, config.net.name if config.net.imported else None)
    if not isinstance(model, TrainedModel):
        raise UsageError(
            f"{source} has no weights to start with. Name a trained model, or learn from this one "
            f"with teacher.agent=greedy teacher.model={source}."
        )
    _check_variant(source, Variant(model.game, model.rules), config)
    algorithm = make_algorithm(config.algorithm)
    if (found := algorithm.starting_point(model)) is None:
        teacher = f", or learn from it with teacher.agent=greedy teacher.model={source}"
        raise UsageError(
            f"{source} is {model.traits.name}, which algorithm.name={config.algorithm.name} does "
            f"not train. Name another model{teacher * algorithm.takes_teacher}."
        )
    _check_same(source, "another shape", found[0], algorithm.shape(config))
    return found[1]


def _open_teacher(config: Config, folder: RunFolder, checkpoint: Checkpoint | None) -> Teacher:
    wanted, own = config.teacher, files_in(folder.teacher)
    for each in own:
        _check_variant(each.path, each.origin.variant, config)
    if wanted.saved is not None:
        if own and checkpoint and "teacher.saved" not in changed_keys(checkpoint, config):
            return Teacher(own[0].origin, own)
        with _blaming("teacher.saved"):
            saved = _saved_games(config, wanted.saved)
        if not set(map(_identity, own)) <= set(map(_identity, saved)):
            raise _other_teacher(folder, own[0].origin)
        known = set(map(_identity, own))
        return Teacher(saved[0].origin, own, [f for f in saved if _identity(f) not in known])

    assert wanted.agent is not None
    seed = own[0].origin.seed if own else seed_for(config, "teacher")
    origin = Origin(config.variant, seed, " ".join(wanted.agent.split()), wanted.model)
    for each in own:
        if each.origin != origin:
            raise _other_teacher(folder, each.origin)
    plays = any(unplayed(own, wanted.games))
    return Teacher(origin, own, agent=_teachers_agent(config, origin) if plays else None)


def _teachers_agent(config: Config, origin: Origin) -> Agent:
    name, *settings = origin.agent.split() or [""]
    with _blaming("teacher"):
        if any(each.lstrip("-+").startswith("rules.") for each in settings):
            raise UsageError("it plays by the run's rules. Move rules.* out of teacher.agent.")
        variant, agent = prepare_agent(config.game, name, settings, origin.model)
        if isinstance(agent.model, TrainedModel):
            _check_variant(origin.model or PRETRAINED, variant, config)
        return make_agent(config.variant, agent.search, agent.model)


def _saved_games(config: Config, source: str) -> list[GamesFile]:
    path = user_path(source)
    if not os.path.lexists(path):
        raise UsageError(f"there is no {source!r}. Name the folder of a run that had a teacher.")
    if not path.is_dir():
        files = [GamesFile.open(path)]
    elif not (files := files_in(RunFolder(path).teacher) or files_in(path)):
        raise UsageError(
            f"{path} holds no teacher's games. Name the folder of a run that had a teacher, or "
            f"have this one's model play: teacher.agent=greedy teacher.model={source}."
        )
    for each in files:
        _check_variant(each.path, each.origin.variant, config)
        if each.origin != files[0].origin:
            raise UsageError(
                f"{each.path} and {files[0].path} are from different runs. Name one run's games."
            )
    return files


def _identity(file: GamesFile) -> tuple[str, bytes]:
    return repr(file.origin), file.results.tobytes()


def _other_teacher(folder: RunFolder, origin: Origin) -> UsageError:
    return UsageError(
        f"{folder.teacher} holds other games than teacher.* asks for, by {origin.teacher}. "
        "Give the teacher that the run began with, or choose another --run folder."
    )


def _check_variant(source: str | Path, variant: Variant, config: Config) -> None:
    if variant.name != config.game:
        raise UsageError(
            f"{source} is of another game: {variant.name}, not {config.game}. "
            f"Add game={variant.name}, or name another."
        )
    its, ours = (flatten({"rules": asdict(each.rules)}) for each in (variant, config))
    _check_same(source, "other rules", its, ours)


def _check_same(
    source: str | Path, what: str, its: dict[str, object], ours: dict[str, object]
) -> None:
    if keys := [key for key in its if its[key] != ours[key]]:
        old, new = (
            " ".join(f"'{key}={spell(values[key])}'" for key in keys) for values in (its, ours)
        )
        raise UsageError(f"{source} has {what}: {old}, not {new}. Add the former, or name another.")


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    """Names the key, and spells the advice that was meant for `eval` as `train` takes it."""
    try:
        yield
    except UsageError as error:
        text = str(error).replace("--game ", "game=").replace("--model", "teacher.model")
        if key == "teacher":
            text = text.replace("add net.name=", "add to teacher.agent net.name=")
        raise UsageError(f"{key}: {text}") from None
