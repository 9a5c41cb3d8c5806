"""One run, whose actors are killed and stopped one after the other."""

import re
import signal
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import psutil
import pytest
from support.command import Trained, train_command
from support.faults import OFTEN, Training, is_gone, signal_all

from chancezero.tracking.metrics_log import Row

ROLES = ["self-play", "inference", "replay", "learner"]
CHUNK = 8
SETTINGS = [
    "game=2048",  # large enough that no two games are alike
    "self_play.actors=2",
    f"self_play.chunk={CHUNK}",
    "replay.capacity=2_000_000",
    "faults.hang_seconds=5",
    "faults.retries=20",
    "metrics.every_seconds=0.2",
]


@dataclass
class Harm:
    victim: psutil.Process
    before: Row
    after: Row  # the learner has made steps again, with every actor there
    successors: list[psutil.Process]
    victim_is_gone: bool


@dataclass
class Story:
    saved: Row | None = None  # the driver has a copy of the learner that is no older
    kills: dict[str, Harm] = field(default_factory=dict)
    hangs: dict[str, Harm] = field(default_factory=dict)
    run: Trained | None = None


def whole(row):
    return row["actors/self_play"] == 2 and row["replay/size"]


def harm(training, roles, number):
    before = training.learns(whole)
    victims = {role: training.actors(role)[0] for role in roles}
    said = {role: len(replacements(training.output, role)) for role in roles}
    signal_all(victims.values(), number)
    training.wait_for(
        lambda: all(len(replacements(training.output, role)) > said[role] for role in roles)
    )
    after = training.learns(whole)
    training.wait_for(lambda: all(map(is_gone, victims.values())))
    return {
        role: Harm(victim, before, after, training.actors(role), is_gone(victim))
        for role, victim in victims.items()
    }


def replacements(output, role):
    return re.findall(rf"Replacing (?:the )?{role} on \S+: (.*)", output)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder, story = tmp_path_factory.mktemp("actors") / "run", Story()
    with Training(train_command(folder, *SETTINGS, *OFTEN), folder) as training:
        story.saved = training.learns()
        training.saves()
        story.hangs = harm(training, ROLES, signal.SIGSTOP)
        training.saves()
        # Replay first, so that it ends up with what was played around the other kills.
        for role in ["replay", "learner", "inference", "self-play"]:
            story.kills |= harm(training, [role], signal.SIGKILL)
        training.signal(signal.SIGINT)
        story.run = Trained.read(folder, training.finish())
    return story


@pytest.mark.parametrize("role", ROLES)
def test_a_killed_actor_is_replaced_and_training_goes_on(story, role):
    kill = story.kills[role]
    assert "its process died." in replacements(story.run.ended.output, role)
    assert len(kill.successors) == (2 if role == "self-play" else 1)
    assert kill.victim not in kill.successors
    assert kill.after["positions"] > kill.before["positions"]
    assert kill.after["actors/replaced"] > kill.before["actors/replaced"]


@pytest.mark.parametrize("role", ROLES)
def test_a_hung_actor_is_noticed_ended_and_replaced(story, role):
    hang = story.hangs[role]
    assert "it gave no answer for 5 seconds." in replacements(story.run.ended.output, role)
    assert hang.victim_is_gone
    assert hang.successors
    assert hang.after["positions"] > hang.before["positions"]


def test_a_new_learner_takes_up_the_weights_and_the_optimizer(story):
    rows, saved = story.run.rows, story.run.checkpoint.trainer
    later = rows[rows.index(story.hangs["learner"].before) :]
    assert min(row["learner/steps"] for row in later) >= story.saved["learner/steps"] > 0
    counts = [value for name, value in saved.items() if re.fullmatch(r"learner/.*/step", name)]
    assert counts
    assert all(count == saved["learner/steps"] for count in counts)


def test_new_weights_reach_a_new_inference_actor(story):
    versions = story.run.checkpoint.trainer["replay/rows/version"]
    assert versions.max() >= story.kills["inference"].after["learner/steps"]


def test_every_move_and_game_counts_once(story):
    """A move belongs to a game that was logged, or to one in flight, which no kill has lost."""
    rows, checkpoint = story.run.rows, story.run.checkpoint
    logged = sum(row.get("self_play/moves", 0) for row in rows)
    assert logged + checkpoint.trainer["games/moves"].sum() == checkpoint.totals.positions
    assert sum(row.get("self_play/games", 0) for row in rows) == checkpoint.totals.games > 0
    assert len(checkpoint.trainer["games/moves"]) == 2 * 64
    assert all(before["positions"] < after["positions"] for before, after in pairwise(rows))


def test_no_trajectory_is_in_replay_twice(story):
    states = story.run.checkpoint.trainer["replay/rows/state"]
    trajectories = states.reshape(len(states) // CHUNK, -1)
    assert len(np.unique(trajectories, axis=0)) == len(trajectories) > 100


def test_the_run_still_ends_cleanly(story):
    ended = story.run.ended
    assert (ended.status, ended.errors, ended.leftovers) == (130, "", [])
