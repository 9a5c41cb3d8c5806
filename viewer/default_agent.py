"""The agent for a user who names none."""

from contextlib import suppress
from dataclasses import replace

from chancezero.agents import make_agent
from chancezero.errors import UsageError
from chancezero.exact.model import ExactModel
from chancezero.exact.solving import is_quick
from chancezero.games import engine_game
from chancezero.models import BuiltinModel, Model, NetModel, open_model, rules_of
from chancezero.rules import Variant
from chancezero.searches.base import Search
from chancezero.searches.depth import Expectimax
from chancezero.searches.runner import Greedy
from chancezero.viewer.advice import Adviser, agent_name

# A budget of leaves, unlike one of time, gives the same answer on every run and machine. These are
# the leaves of a second, times the square of the game's actions: a leaf values each action, and a
# wide game overshoots its budget by more. They fit the slowest positions of both games on one core.
_NET_SPEED = 3e6
_OTHER_SPEED = 5e7
_NET_WEIGHTS = 300_000  # a larger net is slower in proportion


def default_adviser(variant: Variant, seconds: float) -> Adviser:
    """The strongest agent at hand that takes about this long a move."""
    name, model = default_model(variant)
    search = default_search(variant, model, seconds)
    return Adviser(variant, make_agent(variant, search, model), agent_name(search, name))


def default_model(variant: Variant) -> tuple[str, Model]:
    if is_quick(variant.name):
        return "exact", ExactModel(variant)
    with suppress(UsageError):
        model = open_model("pretrained", variant.name)
        if rules_of(model) == replace(variant.rules, start_tiles=[]):
            return "pretrained", model
    name = "heuristic" if BuiltinModel("heuristic").fits(engine_game(variant)) else "score"
    return name, BuiltinModel(name)


def default_search(variant: Variant, model: Model, seconds: float) -> Search:
    if isinstance(model, ExactModel):
        return Greedy()
    speed = _OTHER_SPEED
    if isinstance(model, NetModel):
        weights = sum(each.size for each in model.weights.values())
        speed = _NET_SPEED * min(1, _NET_WEIGHTS / weights)
    pairs = len(engine_game(variant).action_names) ** 2
    leaves = seconds * speed / pairs
    if leaves < pairs:  # too few for a second move
        return Greedy()
    return Expectimax(leaves=int(float(f"{leaves:.1g}")))
