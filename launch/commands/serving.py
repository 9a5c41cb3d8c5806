"""`ui`."""

from argparse import Namespace

from chancezero.launch.commands.arguments import AddCommand, add_settings, whole_number


def add_commands(command: AddCommand) -> None:
    ui = command("ui", _serve, "Serve a local page on which to play, watch and review games.")
    ui.add_argument("--game", help="the one to show first; default: that of the first model")
    ui.add_argument("--agent", metavar="SEARCH", help="default: a quick search")
    ui.add_argument(
        "--model",
        action="append",
        default=[],
        help="a run folder, a model file or a built-in model to offer; may be repeated",
    )
    add_settings(ui, "the search's options, such as depth=3; also rules.* and net.name")
    ui.add_argument(
        "--seconds", type=float, default=1, metavar="S", help="limits each search; default: 1"
    )
    ui.add_argument("--port", type=whole_number, help="default: 2048, or a free one")
    ui.add_argument("--open", action="store_true", help="open the page in your browser")


def _serve(options: Namespace) -> None:
    from chancezero.viewer.commands.serving import run_page

    run_page(
        options.game,
        options.agent,
        options.settings,
        options.model,
        seconds=options.seconds,
        port=options.port,
        browser=options.open,
    )
