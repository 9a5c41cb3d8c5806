"""What the server does for each of the page's questions, apart from HTTP."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from chancezero.agents import Agent
from chancezero.errors import UsageError
from chancezero.games import engine_game, legal_actions
from chancezero.games.boards import Json, board_at
from chancezero.games.draws import has_deals
from chancezero.games.text import parse_position
from chancezero.models import BuiltinModel
from chancezero.records import MAX_BYTES, Record, parse_record, printable
from chancezero.rules import Variant
from chancezero.searches.runner import Greedy
from chancezero.viewer.advice import Adviser
from chancezero.viewer.live_game import LiveGame
from chancezero.viewer.review import MoveReview, Review, review_moves
from chancezero.viewer.web import questions
from chancezero.viewer.web.analyses import advice_json, review_json
from chancezero.viewer.web.menu import Menu, looks, require_drawing

_RUN_SECONDS = 0.1  # after which an agent's run of moves is cut short, so that the page can pause
_GLANCE_SECONDS = 0.015  # that a move waits for advice on the position after it
_STRETCH_SECONDS = 0.3  # after which a review answers with the moves that it has done
_REVIEW_PATIENCE = 30  # times the limit of a search; a review then gives up, and never cuts short
_EXAMPLE_MOVES = 400


class Answers:
    def __init__(self, menu: Menu, listed: Sequence[str], seconds: float) -> None:
        """The page links to the games `listed`, and `seconds` limits each search."""
        self._menu = menu
        self._seconds = seconds
        self._review_so_far = lru_cache(maxsize=8)(_begin_review)
        games = [
            {
                "name": game,
                "listed": game in listed,
                "look": looks()[game],
                "deals": has_deals(engine_game(game)),
                "agents": [adviser.name for adviser in menu.advisers(game)],
                "example": _example(game),
            }
            for game in dict.fromkeys([*listed, *looks()])
        ]
        self._setup = {"games": games, "most_record_bytes": MAX_BYTES}

    def setup(self) -> Json:
        return self._setup

    def start(self, asked: questions.Start) -> Json:
        adviser = self._menu.adviser(asked.game, asked.agent)
        typed = None if asked.position is None else parse_position(adviser.game, asked.position)
        return self._game(LiveGame(adviser.variant, asked.seed, typed).record())

    def open(self, content: bytes, name: str) -> Json:
        return self._game(parse_record(content, printable(name)))

    def replay(self, asked: questions.History) -> Json:
        return self._game(asked.record())

    def move(self, asked: questions.Move) -> Json:
        variant, native = asked.variant, self._menu.adviser(asked.game, asked.agent).model.native
        game = engine_game(variant)
        opening, state = parse_position(game, asked.start), parse_position(game, asked.position)
        live = LiveGame(variant, asked.seed, state, earlier=asked.moves)
        live.scores, advice = [asked.score], None
        if asked.move is not None:
            live.move(asked.move, asked.player)
        deadline = time.monotonic() + _RUN_SECONDS
        for _ in range(asked.more):
            if live.over or (live.count and time.monotonic() > deadline):
                break
            with self._menu.using(variant, asked.agent) as adviser:
                chosen = adviser.advise(
                    live.state, live.score, self._seconds, quantiles=False, opening=opening
                )
            live.move(chosen.best, chosen.by)
        # A quick agent's advice goes with the move, which saves the page a second request. A
        # refusal must not cost the move: the page will ask again, and then hear it.
        if asked.advised and native and not live.over:
            with suppress(UsageError), self._menu.using(variant, asked.agent) as adviser:
                seconds = min(self._seconds, _GLANCE_SECONDS)
                glance = adviser.advise(live.state, live.score, seconds, opening=opening)
                advice = None if glance.cut_short else advice_json(adviser, glance, live.score)
        return {"frames": _frames(live.record(), live.scores)[1:], "advice": advice}

    def advice(self, asked: questions.Position) -> Json:
        with self._menu.using(asked.variant, asked.agent) as adviser:
            state = parse_position(adviser.game, asked.position)
            opening = parse_position(adviser.game, asked.start)
            advice = adviser.advise(state, asked.score, self._seconds, opening=opening)
        return advice_json(adviser, advice, asked.score)

    def review(self, asked: questions.History) -> Json:
        """Takes it further, by half at most. The clock decides how far, and never a value."""
        record, moves = self._review_so_far(asked.model_dump_json())
        done, total = len(moves), len(record.actions)
        deadline, patience = time.monotonic() + _STRETCH_SECONDS, self._seconds * _REVIEW_PATIENCE
        with self._menu.using(record.variant, asked.agent) as adviser:
            for at in range(done, min(total, done + total // 2 + 1)):
                # Not appended, since another tab may be at the same move.
                moves[at : at + 1] = review_moves(record, adviser, range(at, at + 1), patience)
                if time.monotonic() > deadline:
                    break
        return review_json(adviser, Review(record, adviser.points, [*moves]))

    def _game(self, record: Record) -> Json:
        name, rules = require_drawing(record.variant.name), record.variant.rules
        return {"name": name, "rules": rules.changes(), "frames": _frames(record, record.scores)}


def _frames(record: Record, scores: Sequence[float]) -> list[Json]:
    """One for each state. The page knows no rules, so a frame says all that they imply."""
    game, players = record.game, record.players
    boards = [board_at(game, state) for state in record.states]
    frames: list[Json] = []
    for state, board, score in zip(record.states, boards, scores, strict=True):
        legal = legal_actions(game, state)
        shown = {"position": board.position, "board": board.contents(), "score": score}
        frames.append({**shown, "legal": legal, "over": not legal})
    for at, move in enumerate(record.moves):  # how each frame led to the next
        slides = boards[at].slides(move)
        frames[at + 1].update(move=move, player=players[at], draw=record.draws[at], slides=slides)
    return frames


def _begin_review(question: str) -> tuple[Record, list[MoveReview]]:
    return questions.History.model_validate_json(question).record(), []


def _example(game: str) -> str:
    """A position to show how one is typed, from the middle of a game."""
    adviser = Adviser(Variant(game), Agent(Greedy(), BuiltinModel("heuristic")), "")
    live = LiveGame(adviser.variant, seed=0)
    while not live.over and live.count < _EXAMPLE_MOVES:
        adviser.move_in(live)
    return live.record().position(live.count // 2).replace("/", "\n")
