"""The C++ engine. Internal.

`Game`, `Model` and `Runner` stand for one class a game, reached through `games`. One state or
afterstate is `bytes`, and a batch is uint8 [count, bytes]. `q` and `prior` are float32
[count, actions], and 0 for an illegal action. Bad arguments raise ValueError or TypeError.
"""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias, type_check_only

import numpy as np
from numpy.typing import NDArray

from chancezero.games.python import PythonRules

BUILD_COMMIT: str  # empty if built outside a git checkout
WIDTH_MULTIPLE: int
MAX_WIDTH: int
LEAK: float
MAX_SIMULATIONS: int
MAX_ENDGAME: int
MAX_DEPTH: int
MAX_ROLLOUTS: int
MAX_THREADS: int
EXPLORATION: float
LOG_SCALE: float  # the classic tree's values are log1p(points) over this
games: dict[str, type[Game]]
python_games: tuple[tuple[int, int, Callable[[Any], Game]], ...]  # by their most actions and bytes
SAMPLES: int  # that stand for the outcomes of a game that does not list them
solvable: dict[str, int]  # the games that `solve` takes, and their boards' sides

class Choice(enum.Enum):
    BEST_VALUE = 0
    BEST_PRIOR = 1
    RANDOM = 2

class SearchOptions:
    def __init__(
        self,
        *,
        choice: Choice = ...,
        simulations: int = ...,
        full_share: float = ...,
        cheap_simulations: int = ...,
        noise_alpha: float = ...,
        noise_share: float = ...,
        temperature: float = ...,
        endgame: int = ...,
        exploration: float = ...,
        model_weight: float = ...,
        classic: bool = ...,
        leaves: int = ...,
        all_draws: int = 0,
        hazard: float = 0,
    ) -> None:
        """`leaves` is the most that one game's search hands out in one `ask`. With a `hazard`, one
        over their horizon, the values told are chances of surviving."""

class DepthOptions:
    def __init__(
        self,
        *,
        depth: int,
        leaves: float | None = None,
        seconds: float | None = None,
        cutoff: float = 0,
        width: int | None = None,
        max_empty: int | None = None,
        worst_draw: bool = False,
        prune: float = 0,
        survival: bool = False,
    ) -> None: ...

class AlphaBetaOptions:
    def __init__(self, *, depth: int) -> None: ...

class MonteCarloOptions:
    def __init__(self, *, rollouts: int, horizon: int | None, tile_sum: bool) -> None: ...

class UctOptions:
    def __init__(
        self,
        *,
        simulations: int,
        exploration: float,
        horizon: int | None,
        threads: int,
        rollouts: bool,
        group: int = 1,
    ) -> None:
        """`group` states are searched side by side, and share the model's calls."""

_Classical: TypeAlias = DepthOptions | AlphaBetaOptions | MonteCarloOptions | UctOptions

class Counters:
    @property
    def positions(self) -> int: ...
    @property
    def simulations(self) -> int: ...
    @property
    def leaves(self) -> int: ...

@type_check_only
class Model:
    def __call__(
        self, states: NDArray[np.uint8], wanted: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """A net can answer as if only the moves `wanted` [states, actions] were legal."""

@type_check_only
class Runner:
    def set_options(self, options: SearchOptions, /) -> None: ...
    def ask(self) -> NDArray[np.uint8]:
        """From 1 to `leaves` leaves of each game that has begun, one game after the other."""
    def tell(self, q: NDArray[np.float32], prior: NDArray[np.float32], /) -> None: ...
    def full_roots(self) -> NDArray[np.int64]:
        """The rows of `ask` that are the roots of full searches."""
    def impose(self, moves: NDArray[np.uint8], /) -> None:
        """The next `tell` plays these from those roots. It records their `q` as the search's, and
        their `prior` as its visits."""
    def run(self, model: Model, rounds: int, /) -> None:
        """Up to `rounds` of ask and tell, without Python."""
    def take_trajectories(self) -> NDArray[np.void]:
        """[trajectories, chunk + 1] records: state, q, visits, reward, action, full, last, and
        all_draws. With `whole_games`, the games that have ended make one trajectory together."""
    def take_played(self) -> tuple[NDArray[np.void], NDArray[np.uint8]]:
        """A record for each finished game: index, score, moves, milestones, evaluations. Then
        their actions, one game after the other, if the runner keeps them."""
    def unfinished_games(self) -> NDArray[np.void]:
        """A record for each game in flight: state, index, score, moves, restarted."""
    def continue_games(
        self,
        states: NDArray[np.uint8],
        scores: NDArray[np.float64],
        moves: NDArray[np.uint32],
        restarted: NDArray[np.bool_],
        /,
    ) -> None:
        """Puts these games in the first slots, which begin at once. A leaf already asked for is
        void. A `restarted` game is left out of `take_played`."""
    @property
    def counters(self) -> Counters: ...
    @property
    def playing(self) -> int:
        """The games in flight, with those that have yet to begin."""

@type_check_only
class Game:
    name: str
    description: str
    action_names: list[str]
    milestone_kind: str
    milestone_names: list[str]
    length: int  # the most moves of a game; 0 if the game does not say
    features: int
    blank_features: int
    active_features: int
    feature_shape: tuple[int, ...]  # of a Python game's `encode`; empty for sparse features
    value_scale: float  # from random play, if unsaid. A native net reads it when it is made.
    lists_outcomes: bool  # if not, `outcomes` and `successors` give SAMPLES draws in their place
    python: PythonRules | None  # of a game in Python
    # The count and the active count of each further set. It has `encode_NAME` and `NAME_model`.
    feature_sets: dict[str, tuple[int, int]]
    tokens: int  # 0 if the game has none, and then none of the methods for them
    token_rows: int
    side: int  # of its square of cells; 0 if it has none, and then no method `cells`
    cell_kinds: int
    counts_empty_cells: bool
    sums_tiles: bool
    def __init__(self, rules: Mapping[str, Sequence[float]] = ...) -> None: ...
    def start(self, seed: int, /) -> bytes: ...
    def parse(self, text: str, /) -> bytes: ...
    def format_state(self, state: bytes, /) -> str: ...
    def format_afterstate(self, afterstate: bytes, /) -> str: ...
    def legal(self, state: bytes, /) -> int:
        """Bit `a` is set when action `a` is legal."""
    def apply(self, state: bytes, action: int, /) -> tuple[bytes, float]: ...
    def outcomes(self, afterstate: bytes, /) -> list[tuple[bytes, float]]: ...
    def draw(self, afterstate: bytes, seed: int, /) -> bytes: ...
    def encode_moves(
        self, states: NDArray[np.uint8], wanted: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.int16], NDArray[np.float32], NDArray[np.int64]]:
        """For each legal move that is wanted: the afterstate's features [moves, active_features],
        the reward, and the move's place in a flat [states * actions] array. With a
        `feature_shape`, the features are float32."""
    def encode_tokens(
        self, states: NDArray[np.uint8], wanted: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.int16], NDArray[np.float32], NDArray[np.int64]]:
        """As `encode_moves`, with each token's features, three points and links in a row."""
    def afterstates(
        self, states: NDArray[np.uint8], /
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32], NDArray[np.int64]]:
        """As `encode_moves`, with the packed afterstates."""
    def cells(self, states: NDArray[np.uint8], /) -> NDArray[np.uint8]:
        """[states, side * side], row by row. Each is below `cell_kinds`."""
    def legal_moves(self, states: NDArray[np.uint8], /) -> NDArray[np.bool_]: ...
    def successors(
        self,
        states: NDArray[np.uint8],
        actions: NDArray[np.uint8],
        draws: int = 0,
        seed: int = 0,
        seeds: NDArray[np.uint64] | None = None,
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.float64]]:
        """The states that can follow each action, or `draws` samples of them; the row that each
        follows from; and its probability. `seeds` gives each row a stream of its own."""
    def replay(
        self, seed: int, index: int, actions: NDArray[np.uint8], /
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """The states of that game, up to the one after the last action, and the rewards."""
    def claims(self, states: NDArray[np.uint8], /) -> NDArray[np.uint8]:
        """[states * actions, claims]: those that each move backs, as token * 3 + claim."""
    def shortlist(
        self,
        states: NDArray[np.uint8],
        parents: NDArray[np.int64],
        scores: NDArray[np.float32],
        keep: int,
        margin: float,
        /,
    ) -> NDArray[np.bool_]:
        """Each state's `keep` legal moves whose claims score most in its parent's row, less any
        that trail the best by more than `margin`."""
    def play(
        self, options: _Classical, model: Model, seed: int, first_game: int, games: int, /
    ) -> tuple[NDArray[np.void], NDArray[np.uint8]]:
        """As `Runner.take_played`. Signals are handled meanwhile."""
    def analyse(
        self,
        options: SearchOptions | _Classical,
        model: Model,
        states: NDArray[np.uint8],
        seed: int,
        seconds: float | None,
        /,
    ) -> tuple[NDArray[np.void], NDArray[np.float32]]:
        """A record a state: values [actions, 3], best [actions], lot (uniform, to break ties),
        depth, nodes, leaves, rollouts, cut_short. Then the samples [rollouts, actions], flat."""
    def score_model(self) -> Model: ...
    def heuristic_model(self) -> Model: ...  # only some games have these two
    def eumr_model(self) -> Model: ...
    def python_model(
        self,
        evaluator: Callable[[NDArray[np.uint8]], tuple[NDArray[np.float32], NDArray[np.float32]]],
        ranks: bool = False,
    ) -> Model: ...
    def mlp_model(
        self,
        weights: Sequence[NDArray[np.float32]],
        sharpness: float = 0,
        survival: bool = False,
        rounded: bool = False,
    ) -> Model: ...
    def lines_model(self, weights: Sequence[NDArray[np.float32]], sharpness: float) -> Model: ...
    def runner(
        self,
        options: SearchOptions,
        *,
        seed: int,
        slots: int,
        first_game: int = 0,
        games: int = ...,
        chunk: int = 0,
        keep_actions: bool = False,
        restart_share: float = 0,
        whole_games: bool = False,
        stagger: int = 0,
        lives: int = 0,
        noisy_share: float = 0,
        random_moves: float = 0,
    ) -> Runner:
        """Plays `games` games, or without end, `slots` at a time. Slot k begins after
        k * stagger / slots rounds of ask and tell."""

def dense(inputs: NDArray[np.float32], layer: NDArray[np.float32], /) -> NDArray[np.float32]:
    """inputs @ layer[:-1] + layer[-1], where no row's result depends on the others."""

def embed(table: NDArray[np.float32], features: NDArray[np.int16], /) -> NDArray[np.float32]:
    """For each row of features, the sum of the table's rows that it names."""

def embed_backward(
    table: NDArray[np.float32], features: NDArray[np.int16], gradient: NDArray[np.float32], /
) -> NDArray[np.float32]: ...
def solve(
    game: Game, threads: int, most_afterstates: int, progress: Callable[[float], None], /
) -> tuple[NDArray[np.uint32], NDArray[np.float32], float]:
    """Each layer's start, the entries, and the mean score of perfect play. `progress` gets the
    share done. Signals are handled meanwhile. Raises UsageError if the game is too large."""

def exact_model(game: Game, starts: NDArray[np.uint32], entries: NDArray[np.float32], /) -> Model:
    """The entries are used and never copied. Valuing a state that is far from any that a game
    reaches raises UsageError."""

class TableShape:
    """Of an n-tuple table. Its weights are a flat float32 array, which is used and never copied."""

    sides: ClassVar[dict[str, int]]  # of the games that have tables
    max_patterns: ClassVar[int]
    max_stages: ClassVar[int]
    max_stage_weights: ClassVar[int]
    def __init__(
        self,
        side: int,
        patterns: Sequence[Sequence[int]],
        stages: Sequence[int],
        initial_value: float,
        relative_from: int = 0,
        survival: bool = False,
        sum_bias: bool = False,
    ) -> None: ...
    @property
    def weights(self) -> int: ...
    def model(self, game: Game, weights: NDArray[np.float32], downgrade_from: int = 0) -> Model: ...
    def trainer(
        self, game: Game, weights: NDArray[np.float32], *, td_lambda: float, threads: int, seed: int
    ) -> TableTrainer: ...

class TableTrainer:
    def train(
        self,
        seconds: float,
        games: int,
        rate: float,
        coherence: NDArray[np.float32] | None = None,
        restart_share: float = 0,
        lives: int = 0,
        hazard: float = 0,
        all_draws: int = 0,
    ) -> tuple[int, NDArray[np.void], float, int]:
        """Until either limit. `coherence` has two values a weight. Gives the moves played, the
        games that ended, and the sum and the count of the absolute errors."""

def mlp_forward(
    weights: Sequence[NDArray[np.float32]], features: NDArray[np.int16], /
) -> list[NDArray[np.float32]]:
    """Each layer's activations."""

def mlp_backward(
    weights: Sequence[NDArray[np.float32]],
    features: NDArray[np.int16],
    activations: Sequence[NDArray[np.float32]],
    gradient: NDArray[np.float32],
    /,
) -> list[NDArray[np.float32]]:
    """Each weight's gradient, given that of the last activation."""

def vector_instructions() -> str: ...
def has_bfloat16() -> bool: ...
