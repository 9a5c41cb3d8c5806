"""The agent for a user who names none."""

from chancezero.exact.solving import is_quick
from chancezero.games import engine_game
from chancezero.models import BuiltinModel, Model
from chancezero.pretrained import has_pretrained
from chancezero.rules import Variant
from chancezero.searches.base import Search
from chancezero.searches.depth import Expectimax
from chancezero.searches.runner import Greedy, Mcts, Policy

# The one default of `watch`, `review` and the page, so that each agrees with the others.
QUICK_SECONDS = 0.003  # a search that a person does not wait for

# A budget of leaves, unlike one of time, gives the same answer on every run and machine. These are
# the leaves of a second, times the square of the game's actions: a leaf values each action, and a
# wide game overshoots its budget by more. They fit the slowest positions of both games on one core.
_NET_SPEED = 3e6
_OTHER_SPEED = 5e7
_PYTHON_SPEED = 4e4  # of a game in Python, whose rules cost more than any model
_NET_WEIGHTS = 300_000  # a larger net is slower in proportion
_STATE_NET_SPEED = 800  # simulations a second, each a pass of its own through PyTorch


def default_model(variant: Variant) -> str | None:
    """The strongest at hand, as `--model` would name it. None leaves it to be `pretrained`."""
    if is_quick(variant.name):
        return "exact"
    if has_pretrained(variant):
        return None
    return "heuristic" if BuiltinModel("heuristic").fits(engine_game(variant)) else "score"


def default_search(variant: Variant, model: Model, seconds: float) -> Search:
    if model.traits.perfect:
        return Greedy()
    game = engine_game(variant)
    actions = len(game.action_names)
    if model.traits.of_states:
        sims = _rounded(seconds * _STATE_NET_SPEED)
        return Mcts(sims=sims, tree="classic") if sims > actions else Policy()
    speed = _NET_SPEED * min(1, _NET_WEIGHTS / model.net_size) if model.net_size else _OTHER_SPEED
    leaves = seconds * (min(speed, _PYTHON_SPEED) if game.python else speed) / actions**2
    enough = leaves >= actions**2  # for a second move
    if game.length and model.net_size:  # mcts solves the last moves
        return Mcts(sims=_rounded(leaves / actions) if enough else 1)
    return Expectimax(leaves=_rounded(leaves)) if enough else Greedy()


def _rounded(budget: float) -> int:
    """To one figure."""
    return int(float(f"{budget:.1g}"))
