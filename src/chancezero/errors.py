"""The errors that the command line reports without a traceback."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UsageError(ValueError):
    """A mistake in what the user asked for. The message names the cause and the fix."""


class RunError(RuntimeError):
    """A valid job that could not go on, such as one whose disk filled."""


def diverged(sign: str, key: str = "learner.learning_rate") -> RunError:
    return RunError(f"training diverged: {sign}. Resume with a lower {key}.")


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> UsageError:
    """The error for a name that is none of `choices`, with the nearest one suggested."""
    known = list(choices)
    nearest = get_close_matches(name.lower(), known, n=1)
    suggestion = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = f" Choose from: {', '.join(known)}." if known else ""
    return UsageError(f"unknown {kind} {name!r}.{suggestion}{listing}")


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Starts the message of any UsageError in the block with where the mistake is."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def end_for_signal(number: int | None) -> None:
    """Raises as that signal would have, if there was one."""
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    if number is not None:
        raise SystemExit(128 + number)
