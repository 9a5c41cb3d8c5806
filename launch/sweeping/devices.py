"""Whether a net plays faster on the cores or on the GPUs, by timing it on one of each."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from math import ceil

import numpy as np

from chancezero import _engine
from chancezero.agents import Agent
from chancezero.evaluation.backlog import Backlog
from chancezero.evaluation.play import Scores
from chancezero.games import engine_game
from chancezero.hardware import Resources
from chancezero.launch.evaluating.task_pool import Job, Player, TaskPool
from chancezero.launch.signals import StopRequest
from chancezero.launch.sweeping.plan import Playable
from chancezero.loaded import LoadedModel
from chancezero.rules import Variant

_SECONDS = 0.3
_WARM_UP_ROUNDS = 3  # which record a GPU's graph
_STATES_OF_ONE_GAME = 32  # in a call, from a search that takes a game at a time


def measure_devices(
    playables: Sequence[Playable],
    hardware: Resources,
    say: Callable[[str], None],
    stop: StopRequest,
) -> dict[str, str]:
    """The faster device for each one's `workload`."""
    workers = {False: hardware.cpus, True: hardware.gpus}
    jobs = {
        (each.workload, gpu): Job(partial(_timer, each, gpu, count), Backlog([range(1)]), gpu)
        for each in playables
        for gpu, count in workers.items()
    }
    seconds: dict[Job, float] = {}
    pool = TaskPool(jobs.values(), 1, 1, say)
    try:
        while not all(job.error or job.backlog.played for job in jobs.values()):
            seconds |= {job: scores.seconds for job, scores in pool.poll(0.2)}
            stop.take_effect()
    finally:
        pool.cancel()

    devices = {}
    for each in playables:
        on_cores, on_gpus = (
            min(count, each.cell.games) / seconds.get(jobs[each.workload, gpu], np.inf)
            for gpu, count in workers.items()
        )
        assert each.workload is not None
        devices[each.workload] = "cuda" if on_gpus > on_cores else "cpu"
        if error := jobs[each.workload, True].error:
            cause = str(error).strip().rpartition("\n")[2]
            say(f"{each.cell.model} plays on the cores, since it failed on a GPU: {cause}")
        else:
            say(
                f"{each.cell.model} plays on the {'GPUs' if on_gpus > on_cores else 'cores'}: it "
                f"values {on_cores:,.0f} states a second on the cores, {on_gpus:,.0f} on the GPUs."
            )
    return devices


def _timer(playable: Playable, gpu: bool, workers: int) -> Player:
    games = ceil(playable.cell.games / workers)
    return partial(_time_a_state, *playable.open(), gpu, games)


def _time_a_state(variant: Variant, agent: Agent, gpu: bool, games: int, _: range) -> Scores:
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
