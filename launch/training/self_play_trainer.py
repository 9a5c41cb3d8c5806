"""The self-play loop as a `Trainer`.

Its actors work only when `advance` gives them a turn. The driver holds a copy of what would be dear
to lose with one: the games in flight as of each turn, and the learner's state every few seconds.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from chancezero import _engine
from chancezero.actors.self_play import Report, scheduled
from chancezero.arrays import (
    Arrays,
    Metrics,
    Rows,
    Weights,
    concatenate,
    row_count,
    select,
    under_prefix,
    with_prefix,
)
from chancezero.configs.schema import Config
from chancezero.errors import RunError
from chancezero.games import engine_game
from chancezero.hardware import Resources
from chancezero.launch.clusters.connection import Cluster, Node
from chancezero.launch.hosting import actors
from chancezero.launch.hosting.actors import LearnerState, Peers, Turn
from chancezero.launch.hosting.crew import Crew, Member
from chancezero.launch.hosting.overview import Overview, Waits
from chancezero.launch.hosting.placement import INFERENCE, LEARNER, REPLAY, SELF_PLAY, Post, place
from chancezero.launch.hosting.remote import Build, Call, Role, ended
from chancezero.launch.hosting.survey import Survey
from chancezero.launch.signals import StopRequest
from chancezero.launch.training.plan import Plan
from chancezero.launch.training.trainer import Advance
from chancezero.models import NetModel
from chancezero.pending import Deadline

_GRACE_SECONDS = 1.0  # past its end, a step waits this long for an actor, and then goes on without
_STRAGGLER_SECONDS = 30  # that the start waits for the rest, once enough actors are there to train
_SUSPECT_SECONDS = 5  # of silence, after which metrics do without an actor
_COPY_SECONDS = 5  # between two copies of the learner's state, or longer to keep to:
_COPY_BYTES_A_SECOND = 2e6
_STEPS_IN_OVERVIEW = 10


class SelfPlayTrainer:
    def __init__(
        self,
        config: Config,
        plan: Plan,
        positions: int = 0,
        survey: Survey | None = None,
        say: Callable[[str], None] = lambda _: None,
        stop: StopRequest | None = None,
    ) -> None:
        """`positions` were played before this start, so that a resumed run draws new games. Without
        a `survey`, the actors run on this machine."""
        survey = survey or Survey(Cluster(Resources(plan.cpus, plan.gpus)), config, say)
        self._config = plan.applied_to(config)
        self._stop = StopRequest() if stop is None else stop
        self._crew = Crew(config.faults, survey, self._want, self._equip, say, self._stop)
        self._seeds = seeds(config.seed, positions)
        self._saved: Arrays = {}
        self._state: LearnerState | None = None
        self._state_is_current = False
        self._next_copy = Deadline(0)
        self._copying: dict[Member, Call] = {}
        self._games: dict[Member, Rows] = {}
        self._spare_games: list[Rows] = []
        self._turns: dict[Member, Call] = {}  # under way
        self._wiring: dict[Member, list[Member]] = {}  # the peers that each was last told of
        self._giving_way: set[Member] = set()
        self._recent: deque[dict[Post, Turn]] = deque(maxlen=_STEPS_IN_OVERVIEW)
        self._leaves = 0
        self._progress = 0.0
        runner = engine_game(config.variant).runner(_engine.SearchOptions(), seed=0, slots=1)
        self._no_results = runner.take_played()[0]

    def restore(self, snapshot: Arrays) -> None:
        self._saved = dict(snapshot)
        if games := under_prefix("games", snapshot):
            self._spare_games = [games]

    def start(self) -> None:
        crew = self._crew

        def can_train() -> bool:
            if self._stop:
                raise RunError("the run was stopped before it began.")
            self._keep_a_copy()
            return self._state is not None and any(self._peers(crew.working(SELF_PLAY)))

        crew.wait_until(can_train)
        crew.wait_until(
            lambda: self._stop or len(crew.working()) == len(crew.wanted), _STRAGGLER_SECONDS
        )
        self._saved = {}

    def advance(self, seconds: float, progress: float) -> Advance:
        self._progress, self._state_is_current = progress, False
        reports = self._step(seconds, progress, LEARNER, SELF_PLAY)
        self._keep_a_copy()
        self._leaves += sum(report.leaves for report in reports)
        return Advance(
            sum(report.positions for report in reports),
            np.concatenate([self._no_results, *(report.results for report in reports)]),
        )

    def play(self, seconds: float, progress: float) -> list[Report]:
        """Self-play alone."""
        return self._step(seconds, progress, SELF_PLAY)

    def publish(self, weights: Weights, version: int) -> None:
        self._crew.wait(self._call_inference("set_weights", weights, version))

    def take_metrics(self, seconds: float) -> Metrics:
        crew, search = self._crew, self._config.search
        calls = self._call_inference("take_totals")
        calls |= {each: each.role.call_aside("take_totals") for each in crew.working(REPLAY)}
        calls |= {each: each.role.call("take_metrics") for each in self._idle(LEARNER)}
        learner: Metrics = {"steps": self._known_state().version}
        replay, inference = Counter[str](), Counter[str]()
        for member, answer in crew.ask(calls, _SUSPECT_SECONDS).items():
            {LEARNER: learner, REPLAY: replay}.get(member.post.role, inference).update(answer)
        leaves, self._leaves = self._leaves, 0
        waits = self._waits()
        return {
            **with_prefix("learner", learner),
            "search/sims": round(scheduled(search.sims, self._progress)),
            "search/full_share": scheduled(search.full_share, self._progress),
            "search/temperature": scheduled(search.temperature, self._progress),
            "inference/leaves_per_batch": _ratio(inference["leaves"], inference["batches"]),
            "inference/requests_per_batch": _ratio(inference["requests"], inference["batches"]),
            "replay/size": replay["size"],
            "replay/samples_per_insert": _ratio(replay["samples"], replay["inserts"]),
            "speed/leaves_per_second": leaves / seconds,
            "speed/samples_per_second": replay["samples"] / seconds,
            **with_prefix("waiting", asdict(waits) if waits else {}),
            "actors/nodes": len({member.post.node for member in crew.working()}),
            "actors/self_play": len(crew.working(SELF_PLAY)),
            "actors/replaced": crew.replaced,
        }

    def overview(self) -> Overview:
        waits, latest = self._waits(), self._recent[-1] if self._recent else {}
        return Overview(
            self._crew.wanted,
            frozenset(member.post for member in self._crew.working()),
            waits.bottleneck() if waits else None,
            {
                post: max(
                    0, 1 - (turn.waited_for_replay + turn.waited_for_inference) / turn.seconds
                )
                for post, turn in latest.items()
            },
        )

    def model(self) -> NetModel:
        config, weights = self._config, self._current_state().weights
        return NetModel(config.game, config.net, weights, rules=config.rules)

    def snapshot(self) -> Arrays:
        """Of a learner that is being replaced, the last copy; of such a replay, an empty one."""
        learner = self._current_state().snapshot
        calls = {each: each.role.call_aside("snapshot") for each in self._crew.working(REPLAY)}
        return {
            **with_prefix("games", self.unfinished_games()),
            **with_prefix("learner", learner),
            **with_prefix("replay", next(iter(self._crew.ask(calls).values()), {})),
        }

    def unfinished_games(self) -> Rows:
        parts = [*self._games.values(), *self._spare_games]
        return concatenate(parts) if parts else {}

    def close(self) -> None:
        self._crew.close()

    def _want(self, nodes: Sequence[Node]) -> list[Post]:
        present = self._crew.wanted[0].node.id if self._crew.wanted else None
        return place(self._config, nodes, present)

    def _equip(self, member: Member) -> Build | None:
        config, post, state = self._config, member.post, self._state
        if post.role == LEARNER:
            snapshot = state.snapshot if state else under_prefix("learner", self._saved)
            return partial(actors.build_learner, config, bool(post.gpus), post.threads, snapshot)
        if post.role == REPLAY:
            saved = under_prefix("replay", self._saved)
            return partial(actors.build_replay, config, next(self._seeds), saved)
        net = None
        if post.role == self._inference_host:
            if state is None:
                return None
            net = (bool(post.gpus), post.threads, state.weights, state.version)
            if post.role == INFERENCE:
                return partial(actors.build_inference, config, *net)
        games = self._hand_games_to(member)
        return partial(actors.build_self_play, config, next(self._seeds), games, net)

    def _hand_games_to(self, member: Member) -> Rows | None:
        """As many as it has slots for, of those that no actor is playing."""
        self._spare_games += [self._games.pop(each) for each in list(self._games) if each.loss]
        if not self._spare_games:
            return None
        spare, slots = concatenate(self._spare_games), self._config.self_play.games
        self._spare_games = [select(spare, slice(slots, None))] * (row_count(spare) > slots)
        self._games[member] = select(spare, slice(slots))
        return self._games[member]

    def _step(self, seconds: float, progress: float, *roles: str) -> list[Report]:
        crew, end = self._crew, Deadline(seconds)
        self._favour_the_learner()
        started = {}
        for member, peers in self._peers(self._idle(*roles)).items():
            news = Peers(peers[0].role, [Role(each.actor, INFERENCE) for each in peers[1:]])
            known, self._wiring[member] = self._wiring.get(member) == peers, peers
            started[member] = member.role.call("step", seconds, progress, None if known else news)
        self._turns |= started
        crew.wait(started, seconds + _GRACE_SECONDS)
        crew.wait_until(lambda: False, end.remaining)  # the calls may fail early, or be none

        done = ended(self._turns.values())
        over = {each: call for each, call in self._turns.items() if call in done or each.loss}
        turns: dict[Member, Turn] = crew.answers(over)
        for member in over:
            del self._turns[member]
            if member not in turns:
                self._wiring.pop(member, None)
        self._wiring = {each: peers for each, peers in self._wiring.items() if not each.loss}
        self._games |= {each: turn.games for each, turn in turns.items() if turn.games}
        self._recent.append({each.post: Turn(*turn[:3]) for each, turn in turns.items()})
        reports = [turn.report for turn in turns.values() if turn.report]
        if any(report.leaves for report in reports):
            crew.note_progress()
        return reports

    def _peers(self, members: list[Member]) -> dict[Member, list[Member]]:
        """Replay, and then the inference actors that it calls, for each member that has them."""
        if not (replay := self._crew.working(REPLAY)):
            return {}
        servers = self._crew.working(self._inference_host)
        by_node = defaultdict(list)
        for server in servers:
            by_node[server.post.node].append(server)
        peers = {}
        for member in members:
            if member.post.role == LEARNER:
                peers[member] = [*replay, *servers]
            elif self._inference_host == SELF_PLAY:
                peers[member] = replay
            elif near := by_node[member.post.node]:
                peers[member] = [*replay, near[member.post.index % len(near)]]
        return peers

    def _favour_the_learner(self) -> None:
        """Every node waits for the learner, so it must not wait for its own node's self-play."""
        wanted = self._crew.wanted
        if self._config.replay.samples_per_insert and len({post.node.id for post in wanted}) > 1:
            players = self._crew.working(INFERENCE, SELF_PLAY)
            beside = {member for member in players if member.post.node == wanted[0].node}
            for member in beside - self._giving_way:
                member.actor.give_way.remote()
            self._giving_way = beside

    @property
    def _inference_host(self) -> str:
        return INFERENCE if self._config.inference.mode == "shared" else SELF_PLAY

    def _call_inference(self, method: str, *arguments: Any) -> dict[Member, Call]:
        return {
            member: Role(member.actor, INFERENCE).call_aside(method, *arguments)
            for member in self._crew.working(self._inference_host)
        }

    def _idle(self, *roles: str) -> list[Member]:
        return [member for member in self._crew.working(*roles) if member not in self._turns]

    def _keep_a_copy(self) -> None:
        """Takes in the copy that was asked for, or asks for the next. Waits for nothing."""
        if self._copying:
            if ended(self._copying.values()) or any(member.loss for member in self._copying):
                self._take_copy()
        elif not self._next_copy.remaining:
            self._ask_for_copy()

    def _ask_for_copy(self) -> None:
        self._copying = {each: each.role.call("state") for each in self._crew.working(LEARNER)}

    def _take_copy(self) -> None:
        for state in self._crew.answers(self._copying).values():
            size = sum(array.nbytes for array in state.snapshot.values())
            self._state = state
            self._next_copy = Deadline(max(_COPY_SECONDS, size / _COPY_BYTES_A_SECOND))
        self._copying = {}

    def _current_state(self) -> LearnerState:
        """The same one until the next step, so that a model and a snapshot agree."""
        if not self._state_is_current:
            self._ask_for_copy()
            self._crew.wait(self._copying)
            self._take_copy()
            self._state_is_current = True
        return self._known_state()

    def _known_state(self) -> LearnerState:
        assert self._state is not None  # `start` has waited for one
        return self._state

    def _waits(self) -> Waits | None:
        def of(role: str) -> list[Turn]:
            return [
                turn for step in self._recent for post, turn in step.items() if post.role == role
            ]

        def share(turns: list[Turn], waits: Iterable[float]) -> float:
            return sum(waits) / sum(turn.seconds for turn in turns)

        players, learner = of(SELF_PLAY), of(LEARNER)
        if not players or not learner:
            return None
        return Waits(
            share(players, (turn.waited_for_inference for turn in players)),
            share(players, (turn.waited_for_replay for turn in players)),
            share(learner, (turn.waited_for_replay for turn in learner)),
        )


def seeds(seed: int, positions: int) -> Iterator[np.random.SeedSequence]:
    """One for each life of each actor, so that none plays another's games again."""
    return (np.random.SeedSequence(seed, spawn_key=(positions, life)) for life in count())


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
