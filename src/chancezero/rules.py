"""Rule options, and a game under them. Internal."""

from dataclasses import asdict, dataclass, field
from typing import Any

from chancezero.games import own
from chancezero.games.twenty48 import rules as twenty48


@dataclass
class Rules(twenty48.Options):
    """Every game's options, each from its folder. A game refuses those of the others."""

    def changes(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        defaults = asdict(Rules())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}


@dataclass(frozen=True)
class Variant:
    name: str
    rules: Rules = field(default_factory=Rules)

    def __getstate__(self) -> dict[str, Any]:
        """A user's game goes along, so that whoever unpickles this can play it."""
        source = own.source_of(self.name) if own.is_own(self.name) else None
        return {**vars(self), "source": source}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if source := state.pop("source"):
            own.remember(source)
        vars(self).update(state)
