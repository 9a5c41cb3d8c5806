import math

import numpy as np
from support.processes import wait_until

from chancezero.configs.loading import load_config
from chancezero.launch.hosting import actor
from chancezero.launch.hosting.actor import Control
from chancezero.launch.hosting.roles import TableLearnerActor
from chancezero.runs.budget import Allowance


def test_a_poll_that_arrives_late_does_not_end_a_tables_pause(monkeypatch):
    monkeypatch.setattr(actor.ray, "get_gpu_ids", lambda: [0])
    config = load_config("2048-ntuple", ["game=2048-3x3", "ntuple.patterns=pairs"])
    learner = TableLearnerActor(config, 1, np.random.SeedSequence(0))
    play = Control(allowance=Allowance(math.inf, math.inf))
    learner.pause(True)
    assert learner.poll(play, 0.2).played.positions == 0
    learner.pause(False)
    wait_until(lambda: learner.poll(play, 0.01).played.positions, 60)
    learner.pause(True)
