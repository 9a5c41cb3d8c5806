"""What `eval` does for --record and --deals."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from chancezero.agents import agent_name, model_name
from chancezero.configs.agent_choice import prepare_agent
from chancezero.errors import UsageError
from chancezero.evaluation.summaries import agent_in, typed_lists
from chancezero.games import engine_game
from chancezero.launch.terminal import Display
from chancezero.records import Record, save_record
from chancezero.rules import Rules, Variant
from chancezero.viewer.advice import Adviser
from chancezero.viewer.deals import deals_text, load_deals, play_deals

# The arguments about games that Ray plays from a seed.
_NOT_WITH_DEALS = ("games", "gpus", "luck", "regret", "best_moves", "address")


def best_record(summary: dict[str, Any]) -> Record:
    """Of an evaluation that lists its best game's moves."""
    variant, best = Variant(summary["game"], Rules(**summary["rules"])), summary["best_game"]
    names = engine_game(variant).action_names
    actions = [names.index(str(move)) for move in best["actions"]]
    return Record.from_seed(variant, summary["seed"], best["index"], actions, agent_in(summary))


def keep(record: Record, path: Path) -> None:
    save_record(path, record)
    print(f"The best game is in {path}.", file=sys.stderr)


def evaluate_on_deals(options: Namespace) -> None:
    for name in _NOT_WITH_DEALS:
        if getattr(options, name, None):
            raise UsageError(
                f"--{name.replace('_', '-')} has no use with --deals, which plays each file's "
                "deal once in this process. Leave it out."
            )
    # --deals takes all the words that follow it, and so any key=value there too.
    strays = [path for path in options.deals if "=" in path.name and not path.exists()]
    paths = [path for path in options.deals if path not in strays] or options.deals
    settings = [*options.settings, *map(str, strays)]
    variant, agent = prepare_agent(options.game, options.agent, settings, options.model)
    deals = load_deals(paths, variant.name)
    if options.record and options.record.resolve() in [path.resolve() for path in paths]:
        raise UsageError(f"{options.record} is one of the deals. Give --record another file.")
    model = model_name(agent.search, options.model)
    adviser = Adviser(variant, agent, agent_name(agent.search, model))
    with Display(sys.stderr) as display:
        for line in typed_lists(settings, variant, agent.search):
            display.say(line)
        summary, best = play_deals(adviser, deals, options.seed, display.show)
    summary["model"] = model
    print(json.dumps(summary) if options.json else deals_text(summary, adviser.name))
    if options.record:
        keep(best, options.record)
