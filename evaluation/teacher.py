"""A run's teacher and its games, opened and checked before Ray starts."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from chancezero.agents import Agent, make_agent
from chancezero.configs.agent_choice import prepare_agent
from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.evaluation.play import Scores
from chancezero.evaluation.teacher_games import GamesFile, Origin, file_name, files_in, unplayed
from chancezero.files import duplicate, user_path, write_error
from chancezero.pretrained import PRETRAINED
from chancezero.runs.checkpoints import Checkpoint
from chancezero.runs.folder import RunFolder, changed_keys
from chancezero.runs.sources import blaming_key, check_variant

_FILE_POSITIONS = 250_000  # so that the million that are shuffled together mix several files


@dataclass
class Teacher:
    folder: Path  # of its games
    origin: Origin
    files: list[GamesFile]
    borrowed: list[GamesFile] = field(default_factory=list)  # that it has yet to take a copy of
    agent: Agent | None = None  # if it has games to play
    _unsaved: list[Scores] = field(default_factory=list)

    def copy_borrowed(self) -> None:
        try:
            self.folder.mkdir(exist_ok=True)
        except OSError as error:
            raise write_error(self.folder, error) from error
        for each in self.borrowed:
            duplicate(each.path, path := self.folder / file_name(each.results))
            self.files.append(replace(each, path=path))

    def add(self, parts: list[Scores]) -> None:
        for part in parts:
            self._unsaved.append(part)
            if sum(len(each.moves["action"]) for each in self._unsaved) >= _FILE_POSITIONS:
                self.save()

    def save(self) -> None:
        if self._unsaved:
            scores, self._unsaved = Scores.joined(self._unsaved), []
            path = self.folder / file_name(scores.results)
            self.files.append(GamesFile.write(path, self.origin, scores))


def seed_for(config: Config, purpose: str) -> int:
    """Not the run's own, whose games are those of its evaluations."""
    sequence = np.random.SeedSequence([config.seed, *purpose.encode()])
    return int(sequence.generate_state(1, np.uint64)[0] >> 1)


def open_teacher(config: Config, folder: RunFolder, checkpoint: Checkpoint | None) -> Teacher:
    wanted, own = config.teacher, files_in(folder.teacher)
    for each in own:
        check_variant(each.path, each.origin.variant, config)
    if wanted.saved is not None:
        if own and checkpoint and "teacher.saved" not in changed_keys(checkpoint, config):
            return Teacher(folder.teacher, own[0].origin, own)
        with blaming_key("teacher.saved"):
            saved = _saved_games(config, wanted.saved)
        if not set(map(_identity, own)) <= set(map(_identity, saved)):
            raise _other_teacher(folder, own[0].origin)
        known = set(map(_identity, own))
        return Teacher(
            folder.teacher, saved[0].origin, own, [f for f in saved if _identity(f) not in known]
        )

    assert wanted.agent is not None
    seed = own[0].origin.seed if own else seed_for(config, "teacher")
    origin = Origin(config.variant, seed, " ".join(wanted.agent.split()), wanted.model)
    for each in own:
        if each.origin != origin:
            raise _other_teacher(folder, each.origin)
    plays = any(unplayed(own, wanted.games))
    return Teacher(
        folder.teacher, origin, own, agent=_teachers_agent(config, origin) if plays else None
    )


def _teachers_agent(config: Config, origin: Origin) -> Agent:
    name, *settings = origin.agent.split() or [""]
    with blaming_key("teacher"):
        if any(each.lstrip("-+").startswith("rules.") for each in settings):
            raise UsageError("it plays by the run's rules. Move rules.* out of teacher.agent.")
        variant, agent = prepare_agent(config.game, name, settings, origin.model)
        if agent.model.description():  # it was trained, under some rules
            check_variant(origin.model or PRETRAINED, variant, config)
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
        check_variant(each.path, each.origin.variant, config)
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
