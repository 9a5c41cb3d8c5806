"""`eval`: checks the job, then plays its games as Ray tasks."""

import sys
import time
from collections.abc import Sequence
from typing import Any

from chancezero.agents import model_name
from chancezero.configs.agent_choice import SearchChoice, prepare_agent
from chancezero.configs.schema import MOST_GAMES
from chancezero.errors import UsageError
from chancezero.evaluation.notebook import whole_number
from chancezero.evaluation.play import Scores
from chancezero.evaluation.statistics import summarise
from chancezero.evaluation.summaries import typed_lists
from chancezero.exact.model import ExactModel
from chancezero.games import all_actions, engine_game
from chancezero.hardware import claim_resources
from chancezero.launch.clusters.addresses import check_address
from chancezero.launch.clusters.connection import is_embedded, open_ray
from chancezero.launch.signals import deferred_signals
from chancezero.launch.terminal import Display
from chancezero.models import ModelSource, is_named
from chancezero.rules import Variant
from chancezero.wording import warn

_MOST_DEVICES = 1_000_000


def run_evaluation(
    game: str | Variant,
    search: SearchChoice,
    settings: Sequence[str],
    model: ModelSource | None,
    *,
    games: int,
    seed: int,
    cpus: int | None,
    gpus: int,
    luck: bool = False,
    regret: bool = False,
    best_moves: bool = False,
    quiet: bool = False,
    address: str | None = None,
) -> dict[str, Any]:
    games = whole_number("games", games, 1, MOST_GAMES)
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    variant, agent = prepare_agent(game, search, settings, model)
    cpus = None if cpus is None else whole_number("cpus", cpus, 1, _MOST_DEVICES)
    gpus = whole_number("gpus", gpus, 0, _MOST_DEVICES)
    if is_embedded(address):
        claim_resources(cpus, gpus, warn)
    elif address is not None:
        check_address(address)
    if gpus and not agent.model.net_size:
        raise UsageError("only a net runs on a GPU. Leave out --gpus.")
    if luck and not agent.model.traits.points:
        raise UsageError(
            f"luck is counted in points, but {agent.model.traits.name} only ranks moves. "
            "Leave out --luck, or use a trained model."
        )

    exact = ExactModel(variant) if regret or agent.model.traits.perfect else None
    if exact:
        exact.solution(quiet=quiet, threads=cpus)  # while Ctrl-C still acts at once
    shared_bytes = agent.model.shared_bytes()
    shared_bytes += exact.shared_bytes() if exact and exact != agent.model else 0

    function = f"{getattr(model, '__module__', '')}:function" if callable(model) else ""
    # An `Agent` comes with its net already allowed, so the settings need not name that.
    net = agent.model.description().get("net", {}).get("name")
    parts = [variant.name, agent.search.name, model if is_named(model) else function, net]

    from chancezero.launch.evaluating.tasks import Evaluation  # imports Ray

    with (
        deferred_signals() as stop,
        Display(sys.stderr, quiet=quiet) as display,
        open_ray(
            address,
            cpus,
            gpus,
            say=display.say,
            shared_bytes=shared_bytes,
            stop=stop,
            settings=[*parts, *settings],
        ) as ray,
    ):
        for line in typed_lists(settings, variant, agent.search):
            display.say(line)
        start = time.monotonic()
        workers = gpus or (cpus if ray.remote else ray.resources.cpus)  # nodes come and go
        evaluation = Evaluation(
            variant,
            agent,
            seed,
            games,
            workers,
            gpu=bool(gpus),
            with_luck=luck,
            regret=exact if regret else None,
            say=display.say,
        )

        def show(fraction: float, text: str) -> None:
            ray.nodes()  # raises if one has joined with another version
            display.show(fraction, text)

        scores = evaluation.finish(stop, show)
        seconds = time.monotonic() - start
    assert scores is not None  # a request to stop has been raised by now
    summary = summarise(variant, scores.results)
    return {
        "game": variant.name,
        "rules": variant.rules.changes(),
        "agent": agent.search.name,
        "options": agent.search.option_values(),
        "model": model_name(agent.search, model),
        "seed": seed,
        **summary,
        "seconds": seconds,
        "seconds_per_move": scores.seconds / summary["moves"],
        "best_game": _best_game(variant, seed, scores, best_moves),
    }


def _best_game(variant: Variant, seed: int, scores: Scores, with_moves: bool) -> dict[str, Any]:
    game, index = engine_game(variant), int(scores.best["index"])
    states, _ = game.replay(seed, index, scores.best_actions)
    best = {
        "index": index,
        "score": float(scores.best["score"]),
        "moves": len(scores.best_actions),
        "board": game.format_state(states[-1].tobytes()),
    }
    if with_moves:
        best["actions"] = list(map(all_actions(game).__getitem__, scores.best_actions.tolist()))
    return best
