"""Every key of a training config. A component takes its own section, not the whole."""

from dataclasses import dataclass, field
from typing import Any, Literal

from chancezero import _engine
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.nets.config import NetConfig
from chancezero.ntuple.config import NtupleConfig
from chancezero.parts import Registry, is_import_path
from chancezero.rules import Rules, Variant
from chancezero.settings import setting

MOST_GAMES = 100_000_000  # of one evaluation; their results take 3 GB
ALGORITHMS = Registry(
    "algorithm",
    {
        "alphazero": "chancezero.learner.alphazero:AlphaZero",
        "quantile": "chancezero.learner.quantile:Quantile",
        "classic": "chancezero.learner.classic:Classic",
        "ntuple": "chancezero.learner.ntuple:Ntuple",
    },
)
OPTIMIZERS = Registry("optimizer", {})


def unused_sections(algorithm: str) -> tuple[str, ...]:
    """Those that have no effect on a run of this algorithm. It imports no user's class."""
    name = algorithm if algorithm in ALGORITHMS.builtins else AlgorithmConfig().name
    return tuple(ALGORITHMS.find(name).unused_sections)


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
    name: str = setting(
        "alphazero",
        f"What is learned, and from what: {', '.join(f'`{name}`' for name in ALGORITHMS.builtins)}"
        ", or your own as `module:Class`.",
    )
    args: dict[str, Any] = setting({}, "Keyword arguments for the constructor of your own.")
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

    def __post_init__(self) -> None:
        ALGORITHMS.check(self.name)
        if self.args and not self.imported:
            raise UsageError(f"{self.name} takes no algorithm.args. Leave them out.")

    @property
    def imported(self) -> bool:
        """Whether it is a user's class."""
        return self.name not in ALGORITHMS.builtins


@dataclass
class SearchConfig:
    name: str = setting(
        "mcts", "The full search: a name in `chancezero list`, or your own as `module:Class`."
    )
    args: dict[str, Any] = setting({}, "The options of any search but `mcts`.")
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
    all_draws: int = setting(
        0,
        "A draw with at most this many outcomes is valued whole, so its target has no luck.",
        at_least=0,
        at_most=8,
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
        "Moves are drawn by the softmax of q over this. Several are a schedule.",
        at_least=0,
        at_most=1e9,
    )
    temperature_unit: Literal["points", "scale"] = setting(
        "points", "Whether the temperature is in points, or a share of the net's value scale."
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
    lives: int = setting(
        0, "Times that a lost game goes on from 10 to 200 moves back.", at_least=0, at_most=1000
    )
    noisy_share: float = setting(
        0.0,
        "Share of the games in flight that make random moves too, and count in no score.",
        at_least=0,
        at_most=0.9,
    )
    random_moves: float = setting(
        0.1, "The random moves of those games for each chosen one.", above=0, at_most=1
    )


@dataclass
class InferenceConfig:
    mode: Literal["auto", "shared", "local"] = setting(
        "auto",
        "Where the net runs: in an inference actor that many share, or inside each self-play "
        "actor. `auto` shares on a GPU, and is local on a CPU.",
    )
    cpu_backend: Literal["auto", "native", "int16", "float32", "bfloat16"] = setting(
        "auto",
        "Without a GPU: the engine alone, the engine with its embeddings in `int16`, or PyTorch in "
        "that type. `auto` is the fastest that suits the net.",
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
    learning_rate: float | list[float] = setting(
        0.003,
        "One value falls linearly to 0 at the stop. Several are a schedule over the run.",
        at_least=0,
        at_most=1,
    )
    weight_decay: float = setting(
        0.0, "Each step shrinks every weight by this times the rate.", at_least=0, at_most=1
    )
    optimizer: str | None = setting(
        None, "Your own, as `module:make`; null is Adam, with Muon where the net asks for it."
    )
    target_steps: int | None = setting(
        None,
        "`quantile`: the least steps between two updates of self-play's weights, which give the "
        "targets; null is 200 for `dense` and your own nets, and 1 for the others.",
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

    def __post_init__(self) -> None:
        if not any(self.rates):
            raise UsageError("learner.learning_rate is never above 0. Raise it.")
        if self.optimizer is not None and not is_import_path(self.optimizer):
            raise UsageError(
                f"learner.optimizer is {self.optimizer!r}. Write module:name, as in "
                "torch.optim:SGD, or null for the built-in one."
            )

    @property
    def rates(self) -> list[float]:
        rate = self.learning_rate
        return rate if isinstance(rate, list) else [rate, 0.0]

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
    game: str = setting(
        "2048", "The game to learn: a built-in one, or your own as `module:Class` or `game.hpp`."
    )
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
        self.net = self.net.chosen_for(engine_game(self.variant))
        if not self.algorithm.imported:  # reading a config imports no user's code; `train` does
            ALGORITHMS.find(self.algorithm.name)(self.algorithm).check(self)

    @property
    def value_scale(self) -> float:
        return self.net.value_scale or engine_game(self.variant).value_scale

    @property
    def variant(self) -> Variant:
        return Variant(self.game, self.rules)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "variant": self.variant}  # which brings a user's game along

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({key: value for key, value in state.items() if key != "variant"})
