"""Every key of a training config. A component takes its own section, not the whole."""

from dataclasses import dataclass, field
from typing import Literal

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.nets.config import NetConfig, check_fit
from chancezero.ntuple.config import NtupleConfig
from chancezero.rules import Rules, Variant
from chancezero.settings import setting

MOST_GAMES = 100_000_000  # of one evaluation; their results take 3 GB
_NET_SECTIONS = ("net", "search", "self_play", "inference", "replay", "learner")


def unused_sections(algorithm: str) -> tuple[str, ...]:
    """Those that have no effect on a run of this algorithm."""
    return _NET_SECTIONS if algorithm == "ntuple" else ("ntuple",)


@dataclass
class StopConfig:
    minutes: float | None = setting(None, "Stop after this much training time.", above=0)
    games: int | None = setting(None, "Stop after this many self-play games.", at_least=1)
    positions: int | None = setting(None, "Stop after this many self-play moves.", at_least=1)


@dataclass
class ResourcesConfig:
    cpus: int | None = setting(None, "Cores to size the run for; null is all.", at_least=1)
    gpus: int | None = setting(None, "GPUs to use; null is all.", at_least=0)
    learner_gpu: Literal["auto", "shared", "own"] = setting(
        "auto", "Whether inference shares the learner's GPU. `auto`: only if its node has no other."
    )


@dataclass
class AlgorithmConfig:
    name: Literal["alphazero", "quantile", "classic", "ntuple"] = setting(
        "alphazero", "What is learned, and from what."
    )
    td_lambda: float = setting(
        0.6,
        "`alphazero` and `ntuple`: how far value targets trust later moves over the next one.",
        at_least=0,
        at_most=1,
    )
    draws: int | None = setting(
        None, "`quantile`: draws sampled for a target; null is all.", at_least=1, at_most=255
    )
    shortlist: int | None = setting(
        2,
        "`quantile` with a `lines` net: the most moves tried after each draw; null is all.",
        at_least=1,
        at_most=32,
    )
    huber: float = setting(
        0.25, "`quantile`: the Huber loss's threshold, in points.", at_least=0.001, at_most=1
    )
    quantile_share: float = setting(
        1.0, "`quantile`: the share of a batch that trains the quantiles.", above=0, at_most=1
    )
    mean_weight: float = setting(
        1.0, "`quantile`: the weight of the mean's own loss.", at_least=0, at_most=1e6
    )


@dataclass
class SearchConfig:
    sims: list[int] = setting(
        [16],
        "Simulations of a full search. Several values are a schedule over the run.",
        at_least=2,
        at_most=_engine.MAX_SIMULATIONS,
    )
    full_share: list[float] = setting(
        [0.02],
        "Share of moves that get a full search and train the policy. Several are a schedule.",
        at_least=0,
        at_most=1,
    )
    cheap_sims: int = setting(
        1, "Simulations of every other move.", at_least=1, at_most=_engine.MAX_SIMULATIONS
    )
    leaves: int = setting(
        16, "The most leaves that one game sends the net at once.", at_least=1, at_most=64
    )
    exploration: float = setting(
        _engine.EXPLORATION,
        "PUCT's constant, as a share of the node's value.",
        at_least=0,
        at_most=1000,
    )
    temperature: list[float] = setting(
        [0.0],
        "In points: moves are drawn by the softmax of q over this. Several are a schedule.",
        at_least=0,
        at_most=1e9,
    )
    noise_share: float = setting(
        0.25, "Share of Dirichlet noise in a full search's root prior.", at_least=0, at_most=1
    )
    noise_alpha: float = setting(1.0, "The noise's concentration.", at_least=0.001, at_most=1000)
    tree: Literal["default", "classic"] = setting(
        "default", "The tree policy. `classic` samples draws, and plays the most visited move."
    )

    def __post_init__(self) -> None:
        for name in ("sims", "full_share", "temperature"):
            if not getattr(self, name):
                raise UsageError(f"search.{name} is empty. Give one value, or several in order.")
        if self.tree == "classic" and self.exploration != _engine.EXPLORATION:
            raise UsageError(
                "search.tree=classic has its own fixed constant. Leave out search.exploration."
            )
        if self.tree == "classic" and any(self.temperature):
            raise UsageError(
                "search.tree=classic plays the most visited move. Add search.temperature=0."
            )


@dataclass
class SelfPlayConfig:
    actors: int | None = setting(
        None, "Self-play actors; null follows the cores.", at_least=1, at_most=1024
    )
    games: int | None = setting(
        None,
        "Games in flight in each actor; null is as many as fill a call of the net.",
        at_least=2,
        at_most=1 << 20,
    )
    chunk: int = setting(6, "Moves of a game in one trajectory.", at_least=1, at_most=4096)
    restart_share: float = setting(
        0.6,
        "Share of the games that begin at a random position of an earlier one.",
        at_least=0,
        at_most=0.99,
    )


@dataclass
class InferenceConfig:
    mode: Literal["auto", "shared", "local"] = setting(
        "auto",
        "Where the net runs: in an inference actor that many share, or inside each self-play "
        "actor. `auto` shares on a GPU, and is local on a CPU.",
    )
    cpu_backend: Literal["auto", "native", "float32", "bfloat16"] = setting(
        "auto",
        "Without a GPU: the engine alone, or through PyTorch in that type. `auto` is fastest.",
    )


@dataclass
class ReplayConfig:
    capacity: int | None = setting(
        None, "Positions kept, the newest; null follows the batch and the actors.", at_least=1
    )
    samples_per_insert: float | None = setting(
        0.5,
        "Positions trained on for each one played; null lets both sides run freely.",
        at_least=0.001,
        at_most=1000,
    )
    ratio_gpus: int | None = setting(
        None,
        "The GPUs of inference that `samples_per_insert` is meant for. With more it falls in "
        "proportion, so that they need not wait for the one learner; null keeps it.",
        at_least=1,
    )
    share: float | None = setting(
        None,
        "Share of the positions played that replay gets; null is twice the samples, or all.",
        at_least=0.001,
        at_most=1,
    )


@dataclass
class LearnerConfig:
    batch: int | None = setting(
        None, "Positions a step; null follows the hardware.", at_least=1, at_most=1 << 20
    )
    learning_rate: float = setting(
        0.003, "The rate at the start. It falls linearly to 0 at the stop.", above=0, at_most=1
    )
    target_steps: int | None = setting(
        None,
        "`quantile`: the least steps between two updates of self-play's weights, which give the "
        "targets; null is 1 for `mlp`, `relations` and `lines`, and 200 for others.",
        at_least=1,
    )
    adam_beta2: float = setting(
        0.999, "How slowly Adam forgets the size of past gradients.", at_least=0, at_most=0.99999
    )
    steps_per_publish: int = setting(
        12, "New batches between two updates of self-play's weights.", at_least=1, at_most=1024
    )
    repeats: int = setting(
        0,
        "Further steps on recent batches for each new one from replay.",
        at_least=0,
        at_most=64,
    )

    @property
    def request_size(self) -> int:
        """The positions that replay sends at once. Only once the plan has sized the batch."""
        assert self.batch is not None
        return self.batch * self.steps_per_publish


@dataclass
class TeacherConfig:
    agent: str | None = setting(
        None, "A search, with its options, whose games the net learns first; null is none."
    )
    model: str | None = setting(None, "Its model, as `--model` names one, with the same default.")
    games: int = setting(100, "The games that it plays.", at_least=1, at_most=MOST_GAMES)
    saved: str | None = setting(
        None, "A run folder, or saved games, to learn from in place of playing any."
    )
    epochs: float = setting(1.0, "Passes over the teacher's positions.", above=0, at_most=1e6)

    @property
    def wanted(self) -> bool:
        return self.agent is not None or self.saved is not None

    def __post_init__(self) -> None:
        if self.model is not None and not self.wanted:
            raise UsageError(
                "teacher.model needs a search to play it. Add teacher.agent=greedy, or "
                "teacher.model=null for no teacher."
            )


@dataclass
class EvalConfig:
    every_minutes: float = setting(1.0, "Time between evaluations, and snapshots.", above=0)
    every_games: int | None = setting(
        None,
        "The games of a generation. Each generation is evaluated, in place of `every_minutes`.",
        at_least=1,
    )
    every_positions: int | None = setting(
        None,
        "Self-play moves between evaluations, in place of `every_minutes`, so that runs compare "
        "at equal data.",
        at_least=1,
    )
    agent: str = setting("greedy", "Their search, with its options.")
    games: int = setting(100, "Their games; 0 turns them off.", at_least=0, at_most=MOST_GAMES)
    final_agent: str = setting("mcts sims=16", "The final evaluation's search, with its options.")
    final_games: int = setting(200, "Its games; 0 turns it off.", at_least=0, at_most=MOST_GAMES)

    def __post_init__(self) -> None:
        if self.every_games and self.every_positions:
            raise UsageError(
                "eval.every_games and eval.every_positions are both set. Make one of them null."
            )


@dataclass
class CheckpointConfig:
    every_minutes: float = setting(1.0, "Time between checkpoints.", above=0)
    keep: int = setting(3, "How many of the newest checkpoints are kept.", at_least=1)
    snapshot_gigabytes: float = setting(
        4.0, "Past this much in all, the snapshots are thinned out evenly.", at_least=0
    )


@dataclass
class FaultsConfig:
    hang_seconds: float = setting(
        20.0,
        "An actor that is silent this long is replaced. Its start, or one piece of its work, may "
        "take 15 times as long.",
        at_least=1,
    )
    retries: int = setting(
        4, "How often in a row an actor is replaced before the run stops.", at_least=0
    )


@dataclass
class MetricsConfig:
    every_seconds: float = setting(10.0, "Time between rows of metrics.", above=0)


@dataclass
class WandbConfig:
    mode: Literal["auto", "online", "offline", "disabled"] = setting(
        "auto", "`auto` is online when you are logged in to W&B, otherwise offline."
    )
    project: str | None = setting(None, "The W&B project; null is `WANDB_PROJECT`, or chancezero.")
    entity: str | None = setting(None, "The user or team; null is `WANDB_ENTITY`, or your default.")
    group: str | None = setting(None, "The W&B group; null is `WANDB_RUN_GROUP`.")
    name: str | None = setting(None, "The run's name; null is `WANDB_NAME`, or the folder's name.")
    tags: list[str] = setting([], "The run's tags; an empty list is `WANDB_TAGS`.")


@dataclass
class Config:
    game: str = setting("2048", "The game to learn.")
    rules: Rules = field(default_factory=Rules)
    seed: int = setting(0, "Seeds the net, the games and the sampling.", at_least=0)
    start_from: str | None = setting(
        None, "A run folder, a model file or `pretrained`, whose weights a new run starts with."
    )
    stop: StopConfig = field(default_factory=StopConfig)
    resources: ResourcesConfig = field(default_factory=ResourcesConfig)
    algorithm: AlgorithmConfig = field(default_factory=AlgorithmConfig)
    net: NetConfig = field(default_factory=NetConfig)
    ntuple: NtupleConfig = field(default_factory=NtupleConfig)
    search: SearchConfig = field(default_factory=SearchConfig)
    self_play: SelfPlayConfig = field(default_factory=SelfPlayConfig)
    inference: InferenceConfig = field(default_factory=InferenceConfig)
    replay: ReplayConfig = field(default_factory=ReplayConfig)
    learner: LearnerConfig = field(default_factory=LearnerConfig)
    teacher: TeacherConfig = field(default_factory=TeacherConfig)
    eval: EvalConfig = field(default_factory=EvalConfig)
    checkpoint: CheckpointConfig = field(default_factory=CheckpointConfig)
    faults: FaultsConfig = field(default_factory=FaultsConfig)
    metrics: MetricsConfig = field(default_factory=MetricsConfig)
    wandb: WandbConfig = field(default_factory=WandbConfig)

    def __post_init__(self) -> None:
        game = engine_game(self.variant)
        if self.algorithm.name == "ntuple":
            self.ntuple.layout(game.name)
            if self.teacher.wanted:
                raise UsageError(
                    "an n-tuple table learns only from its own games. Leave out teacher.*, or "
                    "train a net."
                )
            return
        check_fit(game, self.net)
        self._check_classic_parts()
        algorithm, net = self.algorithm, self.net
        if algorithm.name == "quantile" and not net.quantiles:
            raise UsageError("algorithm.name=quantile needs quantiles. Add net.quantiles=32.")
        if algorithm.name == "alphazero" and net.quantiles:
            raise UsageError("algorithm.name=alphazero learns no quantiles. Add net.quantiles=0.")
        if algorithm.name != "quantile" and not any(self.search.full_share):
            raise UsageError(
                f"{algorithm.name} learns its policy from searches. Raise search.full_share."
            )
        if net.native and not algorithm.mean_weight:
            raise UsageError(f"a {net.name} net needs an algorithm.mean_weight above 0.")
        if self.inference.cpu_backend == "native" and not net.native:
            raise UsageError(f"the engine cannot run {net.name}. Use inference.cpu_backend=auto.")

    def _check_classic_parts(self) -> None:
        name, search = self.algorithm.name, self.search
        if (name == "classic") != self.net.of_states:
            raise UsageError(
                "algorithm.name=classic and net.name=conv only work together, since they alone "
                "value states. Start from the config 2048-alphazero-classic, or use neither."
            )
        if name == "alphazero" and search.tree == "classic":
            raise UsageError(
                "alphazero learns the values of its search, and those of search.tree=classic leave "
                "out rewards. Use search.tree=default, or the config 2048-alphazero-classic."
            )
        unsearched = search.cheap_sims == 1 and min(search.full_share) < 1
        if self.net.of_states and search.tree == "default" and unsearched:
            raise UsageError(
                "without a search, the default tree cannot choose a move by a conv net. "
                "Add search.full_share=1, or raise search.cheap_sims."
            )

    @property
    def variant(self) -> Variant:
        return Variant(self.game, self.rules)
