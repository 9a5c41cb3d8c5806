"""Who runs where, and which role holds the others back."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from chancezero.launch.clusters.status import RoleStatus, RunStatus
from chancezero.launch.hosting.placement import INFERENCE, LEARNER, REPLAY, SELF_PLAY, ActorSpec

_MOST_NODES_SHOWN = 8
_BRIEF_WAIT, _LONG_WAIT = 0.1, 0.25  # as shares of a role's time


class Times(dict[ActorSpec, Mapping[str, float]]):
    """The seconds that each actor spent in one round: at work, and waiting for each role."""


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
    wanted: Sequence[ActorSpec]
    working: frozenset[ActorSpec]
    waits: Waits | None = None
    busy: Mapping[ActorSpec, float] = field(default_factory=dict)
    activity: str | None = None  # until self-play begins

    @property
    def bottleneck(self) -> str | None:
        return self.waits.bottleneck() if self.waits else None

    def node_lines(self) -> list[str]:
        roles: dict[str, Counter[str]] = {}
        names = {spec.node.id: spec.node.name for spec in self.wanted}
        for spec in self.wanted:
            label = (
                spec.role + " (GPU)" * bool(spec.gpus) + " (starting)" * (spec not in self.working)
            )
            roles.setdefault(spec.node.id, Counter())[label] += 1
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
            RoleStatus(spec.role, spec.node.id, self.busy.get(spec))
            for spec in self.wanted
            if spec in self.working
        ]
        return RunStatus(run, roles, self.bottleneck, positions_per_second)


def overview_of(
    wanted: Sequence[ActorSpec], working: Iterable[ActorSpec], rounds: Sequence[Times]
) -> Overview:
    def share(role: str, awaited: str) -> float | None:
        spent = [each for times in rounds for spec, each in times.items() if spec.role == role]
        return _share([each.get(awaited, 0) for each in spent], spent)

    shares = [share(SELF_PLAY, INFERENCE), share(SELF_PLAY, REPLAY), share(LEARNER, REPLAY)]
    known = [each for each in shares if each is not None]
    busy = {}
    for spec, spent in rounds[-1].items() if rounds else ():
        waits = [spent.get(REPLAY, 0), 0 if spec.has_net else spent.get(INFERENCE, 0)]
        if spec.role in (LEARNER, SELF_PLAY) and (idle := _share(waits, [spent])) is not None:
            busy[spec] = 1 - idle
    return Overview(wanted, frozenset(working), Waits(*known) if known == shares else None, busy)


def _share(seconds: Iterable[float], of: Iterable[Mapping[str, float]]) -> float | None:
    total = sum(sum(each.values()) for each in of)
    return sum(seconds) / total if total else None
