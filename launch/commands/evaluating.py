"""`eval`."""

import json
from argparse import Namespace

from chancezero.launch.commands.arguments import (
    AddCommand,
    add_address,
    add_json,
    add_settings,
    path,
    whole_number,
)


def add_commands(command: AddCommand) -> None:
    evaluate = command("eval", _evaluate, "Play many games with one agent, and summarise them.")
    evaluate.add_argument("--game", required=True, help="see `chancezero list`")
    evaluate.add_argument("--agent", required=True, metavar="SEARCH", help="see `chancezero list`")
    evaluate.add_argument(
        "--model", help="a run folder, a model file or a built-in model; default: pretrained"
    )
    add_settings(evaluate, "the search's options, such as sims=64; also rules.* and net.name")
    evaluate.add_argument("--games", type=whole_number, metavar="N", help="default: 100")
    evaluate.add_argument("--seed", type=whole_number, default=0, metavar="S", help="default: 0")
    evaluate.add_argument("--cpus", type=whole_number, metavar="C", help="default: all")
    evaluate.add_argument("--gpus", type=whole_number, default=0, metavar="G", help="default: 0")
    evaluate.add_argument("--luck", action="store_true", help="add the luck-adjusted mean")
    evaluate.add_argument("--regret", action="store_true", help="add the loss to perfect play")
    evaluate.add_argument("--best-moves", action="store_true", help="list the best game's moves")
    add_address(evaluate)
    evaluate.add_argument("--record", type=path, metavar="FILE", help="keep the best game")
    evaluate.add_argument(
        "--deals",
        type=path,
        nargs="+",
        metavar="FILE",
        help="play these records' deals, and count wins",
    )
    add_json(evaluate)


def _evaluate(options: Namespace) -> None:
    from chancezero.evaluation.summaries import full_summary
    from chancezero.launch.evaluating.job import run_evaluation
    from chancezero.launch.evaluating.records import best_record, evaluate_on_deals, keep
    from chancezero.viewer.commands.inputs import check_output

    if options.record:
        check_output(options.record)
    if options.deals:
        evaluate_on_deals(options)
        return
    summary = run_evaluation(
        options.game,
        options.agent,
        options.settings,
        options.model,
        games=100 if options.games is None else options.games,
        seed=options.seed,
        cpus=options.cpus,
        gpus=options.gpus,
        luck=options.luck,
        regret=options.regret,
        best_moves=options.best_moves or bool(options.record),
        address=options.address,
    )
    record = best_record(summary) if options.record else None
    if not options.best_moves:
        summary["best_game"].pop("actions", None)
    print(json.dumps(summary) if options.json else full_summary(summary))
    if record:
        keep(record, options.record)
