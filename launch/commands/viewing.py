"""`watch`, `play`, `render`, `hint` and `review`."""

from chancezero.launch.commands.arguments import AddCommand


def add_commands(command: AddCommand) -> None:
    pass
