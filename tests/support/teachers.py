"""A teacher's saved games, made without Ray."""

from pathlib import Path

from chancezero.agents import Agent
from chancezero.configs.agent_choice import prepare_agent
from chancezero.evaluation.teacher_games import GamesFile, Origin, file_name, play_as_teacher
from chancezero.rules import Variant
from support.command import GAME

VARIANT = Variant(GAME)


def agent_of(search: str, model: str | None, game: str = GAME) -> Agent:
    return prepare_agent(game, search, [], model)[1]


def save_games(
    folder: Path,
    games: range,
    search: str = "greedy",
    model: str | None = "exact",
    variant: Variant = VARIANT,
) -> GamesFile:
    folder.mkdir(parents=True, exist_ok=True)
    scores = play_as_teacher(variant, agent_of(search, model, variant.name), 7, games)
    origin = Origin(variant, 7, search, model)
    return GamesFile.write(folder / file_name(scores.results), origin, scores)
