"""The real roles, taking turns in one process."""

from dataclasses import replace

import numpy as np
import torch

from chancezero.actors.inference import Inference, InferenceClient
from chancezero.models import NetModel
from chancezero.planning.assembly import make_evaluators, make_learner, make_self_play
from chancezero.replay.replay import Replay


def learn(config, turns):
    """A turn is at least a move of each game in flight, and one request of the learner."""
    seed, inserted = np.random.SeedSequence(config.seed), []
    free_running = replace(config.replay, capacity=8192, samples_per_insert=None)
    replay = Replay(free_running, config.learner.request_size, seed)
    inference = Inference(make_evaluators(config, False, 1))

    def insert(rows):
        replay.insert(rows)
        inserted.append(len(rows["state"]))

    self_play = make_self_play(config, seed, InferenceClient(inference.answer), insert)
    learner = make_learner(config, False, 1)
    inference.set_weights(*learner.weights())
    for turn in range(turns):
        inserted.clear()
        while sum(inserted) < config.self_play.games:
            self_play.step(turn / turns)
        learner.train(replay.sample(), turn / turns)
        if learner.is_due_to_publish():
            inference.set_weights(*learner.weights())
    torch.set_flush_denormal(False)
    return NetModel(config.game, config.net, learner.weights()[0])
