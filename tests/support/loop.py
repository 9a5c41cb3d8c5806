"""The real roles, taking turns in one process."""

from dataclasses import replace

import numpy as np
import torch

from chancezero.actors.inference import Inference
from chancezero.actors.self_play import SelfPlay
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.learner import Learner
from chancezero.models import NetModel
from chancezero.pending import Ready
from chancezero.replay.replay import Replay
from support.roles import Late


def learn(config, turns):
    """A turn is one push of self-play and one request of the learner."""
    seed, algorithm = np.random.SeedSequence(config.seed), make_algorithm(config.algorithm)
    free_running = replace(config.replay, capacity=8192, samples_per_insert=None)
    replay = Replay(free_running, config.learner.steps_per_publish * config.learner.batch, seed)
    inference = Inference(config.game, config.net, None, lanes=1)

    def insert(rows):
        replay.insert(rows)
        return Late(lambda: None)

    self_play = SelfPlay(
        config.game,
        config.self_play,
        config.search,
        seed,
        evaluate=lambda states: Ready(inference.evaluate(states)),
        make_rows=algorithm.rows,
        insert=insert,
        whole_games=algorithm.whole_games,
    )
    learner = Learner(
        config.game,
        config.net,
        algorithm,
        config.learner,
        config.seed,
        device="cpu",
        threads=1,
        sample=lambda: Late(replay.sample),
        publish=inference.set_weights,
    )
    inference.set_weights(*learner.weights())
    for turn in range(turns):
        self_play.play(60, turn / turns)
        learner.train(60, turn / turns)
    torch.set_flush_denormal(False)
    return NetModel(config.game, config.net, learner.weights()[0])
