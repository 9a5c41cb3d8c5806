"""`eval --deals`: an agent plays the deals of some records, and is compared with each."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from chancezero.errors import UsageError
from chancezero.evaluation.statistics import mean_and_error
from chancezero.games import engine_game
from chancezero.games.draws import has_deals
from chancezero.records import Record, load_record, printable
from chancezero.viewer.advice import Adviser
from chancezero.viewer.live_game import LiveGame


def load_record_of(path: Path, game: str | None) -> Record:
    """A user's own game must be named, since a record alone never makes its code run."""
    named = game and engine_game(game).name
    record = load_record(path)
    if named not in (None, name := record.variant.name):
        raise UsageError(f"{path} is a game of {name}, not of {named}. Use --game {name}.")
    return record


def load_deal(path: Path, game: str | None) -> Record:
    """A record whose draws can be played again with other moves."""
    record = load_record_of(path, game)
    if not has_deals(record.game):
        raise UsageError(
            f"{path} holds no deal: in {record.variant.name} the draws depend on the moves. "
            "Use --seed to repeat a game."
        )
    return record


def load_deals(paths: Sequence[Path], game: str) -> list[tuple[Path, Record]]:
    deals = [(path, load_deal(path, game)) for path in paths]
    for path, record in deals:
        if not record.finished or not record.actions:
            raise UsageError(
                f"{path} is not a whole game, so it has no score to beat. Leave it out."
            )
    return deals


def play_deals(
    adviser: Adviser,
    deals: Sequence[tuple[Path, Record]],
    seed: int,
    progress: Callable[[float, str], None],
) -> tuple[dict[str, Any], Record]:
    """The summary as JSON values, and the agent's best game."""
    adviser.warm_up()
    start = time.monotonic()
    games: list[Record] = []
    for _, record in deals:
        progress(len(games) / len(deals), f"{len(games):,} of {len(deals):,} deals")
        live = LiveGame.on_deal_of(record, adviser.name, seed)
        while not live.over:
            adviser.move_in(live)
        games.append(live.record())
    scores, theirs = [game.score for game in games], [record.score for _, record in deals]
    margins = np.subtract(scores, theirs)
    summary = {
        "game": adviser.variant.name,
        "agent": adviser.agent.search.name,
        "options": adviser.agent.search.option_values(),
        "seed": seed,
        "games": len(games),
        **mean_and_error(np.array(scores)),
        "median": median(scores),
        "min": min(scores),
        "max": max(scores),
        "moves": sum(len(game.actions) for game in games),
        "seconds": time.monotonic() - start,
        "wins": int((margins > 0).sum()),
        "ties": int((margins == 0).sum()),
        "losses": int((margins < 0).sum()),
        "recorded_mean": fmean(theirs),
        "margin": mean_and_error(margins),
        "deals": [
            {"file": str(path), "score": score, "recorded": record.score}
            for (path, record), score in zip(deals, scores, strict=True)
        ],
    }
    return summary, max(games, key=lambda game: game.score)


def deals_text(summary: dict[str, Any], agent: str) -> str:
    lines = ["  agent  recorded  result  deal"]
    for deal in summary["deals"]:
        score, recorded = deal["score"], deal["recorded"]
        result = "win" if score > recorded else "loss" if score < recorded else "tie"
        lines.append(f"{score:7,.0f}  {recorded:8,.0f}  {result:6}  {printable(deal['file'])}")
    margin = summary["margin"]
    error = "" if margin["stderr"] is None else f" +/- {margin['stderr']:.2f} (standard error)"
    return "\n".join(
        [
            *lines,
            "",
            f"agent        {agent}",
            "result       wins {wins}, ties {ties}, losses {losses}".format(**summary),
            f"mean         {summary['mean']:.2f} against {summary['recorded_mean']:.2f}",
            f"margin       {margin['mean']:+.2f}{error}",
        ]
    )
