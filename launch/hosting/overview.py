"""Who runs where, and which role holds the others back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from chancezero.launch.clusters.status import RoleStatus, RunStatus
from chancezero.launch.hosting.placement import INFERENCE, LEARNER, REPLAY, SELF_PLAY, Post

_MOST_NODES_SHOWN = 8
_BRIEF_WAIT, _LONG_WAIT = 0.1, 0.25  # as shares of a role's time


@dataclass(frozen=True)
class Waits:
    """The shares of their time that roles spend waiting for others."""

    self_play_for_inference: float
    self_play_for_replay: float
    learner_for_replay: float

    def bottleneck(self) -> str:
        # Replay makes self-play wait for the learner's sake. If both wait, it is slow itself.
        if self.learner_for_replay < _BRIEF_WAIT <= self.self_play_for_replay:
            return LEARNER
        if min(self.self_play_for_replay, self.learner_for_replay) >= _LONG_WAIT:
            return REPLAY
        if self.self_play_for_replay >= _LONG_WAIT:
            return LEARNER
        return INFERENCE if self.self_play_for_inference >= _LONG_WAIT else SELF_PLAY


@dataclass(frozen=True)
class Overview:
    posts: Sequence[Post]
    working: frozenset[Post]
    bottleneck: str | None = None
    busy: Mapping[Post, float] = field(default_factory=dict)
    activity: str | None = None  # until self-play begins

    def node_lines(self) -> list[str]:
        roles: dict[str, Counter[str]] = {}
        names = {post.node.id: post.node.name for post in self.posts}
        for post in self.posts:
            label = (
                post.role + " (GPU)" * bool(post.gpus) + " (starting)" * (post not in self.working)
            )
            roles.setdefault(post.node.id, Counter())[label] += 1
        lines = [
            f"{names[node]}: "
            + ", ".join(label if n == 1 else f"{n} x {label}" for label, n in counts.items())
            for node, counts in roles.items()
        ]
        if len(lines) > _MOST_NODES_SHOWN:
            shown = _MOST_NODES_SHOWN - 1
            lines[shown:] = [f"and {len(lines) - shown} more nodes"]
        return lines or ["waiting for a node with cores"]

    def status(self, run: str, positions_per_second: float) -> RunStatus:
        roles = [
            RoleStatus(post.role, post.node.id, self.busy.get(post))
            for post in self.posts
            if post in self.working
        ]
        return RunStatus(run, roles, self.bottleneck, positions_per_second)
