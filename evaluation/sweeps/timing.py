"""How fast a model values states, by which a sweep chooses between the cores and the GPUs."""

import time

import numpy as np

from chancezero import _engine
from chancezero.agents import Agent
from chancezero.evaluation.play import Scores
from chancezero.games import engine_game
from chancezero.loaded import LoadedModel
from chancezero.rules import Variant

_SECONDS = 0.3
_WARM_UP_ROUNDS = 3  # which record a GPU's graph
_STATES_OF_ONE_GAME = 32  # in a call, from a search that takes a game at a time


def time_a_state(variant: Variant, agent: Agent, gpu: bool, games: int, _: range) -> Scores:
    """With the batches that a worker's `games` would make. Only `seconds` is filled in."""
    game = engine_game(variant)
    model = LoadedModel(game, agent.model, gpu=gpu)
    slots = min(model.batch, games) if agent.search.batches_games else _STATES_OF_ONE_GAME
    runner = game.runner(_engine.SearchOptions(), seed=0, slots=slots)
    runner.run(model.engine, _WARM_UP_ROUNDS)
    start, states = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < _SECONDS:
        runner.run(model.engine, 1)
        states += slots
    return Scores(runner.take_played()[0][:0], np.zeros(0, np.uint8), seconds / states)
