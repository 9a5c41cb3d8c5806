"""What the server does for each of the page's questions, apart from HTTP."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from chancezero.agents import Agent
from chancezero.errors import UsageError
from chancezero.games import engine_game
from chancezero.games.draws import has_deals
from chancezero.games.text import parse_position
from chancezero.models import BuiltinModel
from chancezero.records import MAX_BYTES, Record, action_id, parse_record, printable
from chancezero.rules import Variant
from chancezero.searches.runner import Greedy
from chancezero.viewer.advice import Adviser
from chancezero.viewer.live_game import LiveGame, seeded_draw
from chancezero.viewer.review import MoveReview, Review, review_moves
from chancezero.viewer.web import questions
from chancezero.viewer.web.analyses import advice_json, review_json
from chancezero.viewer.web.frames import Json, frames_of, look_of
from chancezero.viewer.web.menu import Menu, drawn_games

_TITLES = {"take-it-easy": "Take It Easy", "2048-3x3": "3\u00d73", "2048-2x2": "2\u00d72"}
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
                "title": _TITLES.get(game, game),
                "listed": game in listed,
                "look": look_of(engine_game(game)),
                "deals": has_deals(engine_game(game)),
                "agents": [adviser.name for adviser in menu.advisers(game)],
                "example": _example(game),
            }
            for game in dict.fromkeys([*listed, *drawn_games()])
        ]
        self.setup: Json = {"games": games, "most_record_bytes": MAX_BYTES}

    def start(self, asked: questions.Start) -> Json:
        adviser = self._menu.adviser(asked.game, asked.agent)
        typed = None if asked.position is None else parse_position(adviser.game, asked.position)
        return self.game(LiveGame(adviser.variant, asked.seed, typed).record())

    def open(self, content: bytes, name: str) -> Json:
        return self.game(parse_record(content, printable(name)))

    def game(self, record: Record) -> Json:
        name, rules = record.variant.name, record.variant.rules
        self._menu.require(name)
        return {"name": name, "rules": rules.changes(), "frames": frames_of(record)}

    def move(self, asked: questions.Move) -> Json:
        variant = asked.variant
        self._menu.require(variant.name)
        game = engine_game(variant)
        opening, states = parse_position(game, asked.start), [parse_position(game, asked.position)]
        actions: list[int] = []
        rewards: list[float] = []
        players: list[str] = []

        def play(move: object, player: str) -> None:
            players.append(player)
            state, moves = states[-1], asked.moves + len(actions)
            actions.append(action_id(game, state, move))
            rewards.append(game.apply(state, actions[-1])[1])
            states.append(seeded_draw(game, state, actions[-1], asked.seed, moves))

        if asked.move is not None:
            play(asked.move, asked.player)
        deadline = time.monotonic() + _RUN_SECONDS
        for _ in range(asked.more):
            if not game.legal(states[-1]) or (actions and time.monotonic() > deadline):
                break
            with self._menu.using(variant, asked.agent) as adviser:
                score = asked.score + sum(rewards)
                chosen = adviser.advise(
                    states[-1], score, self._seconds, quantiles=False, opening=opening
                )
            play(chosen.best, chosen.by)
        record = Record(variant, "", tuple(states), tuple(actions), tuple(rewards))
        frames = frames_of(record.played_by(players), asked.score)
        advice = None
        if asked.advised and not record.finished:
            advice = self._glance(asked, states[-1], frames[-1]["score"], opening)
        return {"frames": frames[1:], "advice": advice}

    def _glance(
        self, asked: questions.Move, state: bytes, score: float, opening: bytes
    ) -> Json | None:
        """A quick agent's advice goes with the move, which saves the page a second request."""
        if not self._menu.adviser(asked.game, asked.agent).model.native:
            return None
        seconds = min(self._seconds, _GLANCE_SECONDS)
        # A refusal must not cost the move. The page will ask again, and then hear it.
        with suppress(UsageError), self._menu.using(asked.variant, asked.agent) as adviser:
            advice = adviser.advise(state, score, seconds, opening=opening)
            return None if advice.cut_short else advice_json(adviser, advice, score)
        return None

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


def _begin_review(question: str) -> tuple[Record, list[MoveReview]]:
    return questions.History.model_validate_json(question).record(), []


def _example(game: str) -> str:
    """A position to show how one is typed, from the middle of a game."""
    adviser = Adviser(Variant(game), Agent(Greedy(), BuiltinModel("heuristic")), "")
    live = LiveGame(adviser.variant, seed=0)
    while not live.over and live.count < _EXAMPLE_MOVES:
        adviser.move_in(live)
    return live.record().position(live.count // 2).replace("/", "\n")
