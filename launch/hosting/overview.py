"""Who runs where, and which role holds the others back."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from chancezero.planning.placement import INFERENCE, LEARNER, REPLAY, SELF_PLAY, ActorSpec

_BRIEF_WAIT, _LONG_WAIT = 0.1, 0.25  # as shares of a role's time

# The seconds that each actor spent in one round: at work, and waiting for each role.
Times = dict[ActorSpec, Mapping[str, float]]


class Waits(NamedTuple):
    """The shares of their time that roles spend waiting for others."""

    self_play_for_inference: float
    self_play_for_replay: float
    learner_for_replay: float

    def bottleneck(self) -> str:
        # Replay makes self-play wait for the learner's sake. If both wait, it is slow itself.
        if self.learner_for_replay < _BRIEF_WAIT <= self.self_play_for_replay:
            return LEARNER
        if self.self_play_for_replay >= _LONG_WAIT:
            return REPLAY if self.learner_for_replay >= _LONG_WAIT else LEARNER
        return INFERENCE if self.self_play_for_inference >= _LONG_WAIT else SELF_PLAY


@dataclass(frozen=True)
class Overview:
    wanted: Sequence[ActorSpec]
    working: frozenset[ActorSpec]
    rounds: Sequence[Times]

    @property
    def waits(self) -> Waits | None:
        spent: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for times in self.rounds:
            for spec, seconds in times.items():
                spent[spec.role].update(seconds)
        pairs = (SELF_PLAY, INFERENCE), (SELF_PLAY, REPLAY), (LEARNER, REPLAY)
        if not (spent[SELF_PLAY].total() and spent[LEARNER].total()):
            return None
        return Waits(*(spent[role][awaited] / spent[role].total() for role, awaited in pairs))

    @property
    def bottleneck(self) -> str | None:
        return waits.bottleneck() if (waits := self.waits) else None

    def busy(self, spec: ActorSpec) -> float | None:
        """The share of the last round in which it worked."""
        spent = self.rounds[-1].get(spec, {}) if self.rounds else {}
        if spec.role not in (LEARNER, SELF_PLAY) or not any(spent.values()):
            return None
        idle = spent.get(REPLAY, 0) + spent.get(INFERENCE, 0) * (not spec.has_net)
        return 1 - idle / sum(spent.values())
