"""`ui`: opens the agents that the command line names, then serves the page."""

import os
import threading
import webbrowser
from argparse import Namespace
from collections.abc import Sequence
from importlib.util import find_spec

from chancezero.errors import UsageError
from chancezero.files import user_path
from chancezero.games import engine_game
from chancezero.models import BUILTIN_MODELS, MODEL_FILE, load_model
from chancezero.viewer.advice import Adviser
from chancezero.viewer.commands.advisers import prepare_adviser
from chancezero.viewer.default_agent import QUICK_SECONDS
from chancezero.viewer.web.menu import Menu, looks, require_drawing

_MOST_SECONDS = 60
_LAST_PORT = 65535


def run_page(options: Namespace) -> None:
    seconds, port = options.seconds, options.port
    if missing := [name for name in ("fastapi", "uvicorn") if find_spec(name) is None]:
        raise UsageError(
            f"the page needs {' and '.join(missing)}, from the extra `ui`. "
            'In chancezero\'s checkout, run: pip install ".[ui]"'
        )
    if not 0 < seconds <= _MOST_SECONDS:
        raise UsageError(f"--seconds is {seconds:g}. Give more than 0, up to {_MOST_SECONDS}.")
    if port is not None and not 0 <= port <= _LAST_PORT:
        raise UsageError(f"--port is {port}. Give 1 to {_LAST_PORT}, or 0 for any free one.")
    menu, listed = prepare_menu(options.game, options.agent, options.settings, options.model)

    from chancezero.viewer.web.answers import Answers
    from chancezero.viewer.web.server import HOST, listen, make_app, serve

    with listen(port) as listener:
        app = make_app(Answers(menu, listed, seconds))
        menu.warm_up()
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"The page is at {address} until Ctrl-C.", flush=True)
        if options.open:  # in a thread, since some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve(app, listener)


def prepare_menu(
    game: str | None, search: str | None, settings: Sequence[str], models: Sequence[str]
) -> tuple[Menu, list[str]]:
    """The agents to offer, and the games to link to, the first to be shown first."""
    usual = [name for name, look in looks().items() if look["listed"]]
    chosen = [] if game is None else [require_drawing(engine_game(game).name)]
    sources: Sequence[str | None] = models or ([None] if search or settings else [])
    named = [
        (adviser, model)
        for model in sources
        for adviser in _advisers(_game_in(model) or chosen or usual, search, settings, model)
    ]
    listed = [*chosen, *(adviser.variant.name for adviser, _ in named), *usual]
    return Menu(named), list(dict.fromkeys(listed))


def _game_in(model: str | None) -> list[str]:
    """A model's file names its game. What is no file is left for `open_model` to judge."""
    if model is None or model in BUILTIN_MODELS:
        return []
    files = [user_path(model) / MODEL_FILE, user_path(model)]
    # Path's own test raises on a name that is too long.
    return [require_drawing(load_model(file).game) for file in files if os.path.isfile(file)]  # noqa: PTH113


def _advisers(
    games: Sequence[str], search: str | None, settings: Sequence[str], model: str | None
) -> list[Adviser]:
    """For each of the games that the agent can play. It must be able to play one."""
    advisers, errors = [], []
    for game in games:
        try:
            advisers.append(prepare_adviser(game, search, settings, model, seconds=QUICK_SECONDS))
        except UsageError as error:
            errors.append(error)
    if not advisers:
        raise errors[0]
    return advisers
