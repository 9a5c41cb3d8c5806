"""What a model can give a search. Internal."""

from dataclasses import dataclass

from chancezero.errors import UsageError


@dataclass(frozen=True)
class Traits:
    name: str  # for messages
    points: bool = True  # its values are shown as points, and do not just rank
    horizon: int = 0  # it ranks moves by the chance of surviving so long, and is shown as points
    bootstrapped: bool = False  # its q is one number, which it learned from its own later ones
    policy: bool = False
    quantiles: int = 0  # of the points to come
    myopic: bool = False  # its q is the points of the move alone
    perfect: bool = False  # its q is exact, so no search improves on it
    parts: tuple[str, ...] = ()  # of a value that is several numbers, in the order that they count
    of_states: bool = False  # its q repeats the state's value for every move

    @property
    def survival(self) -> bool:
        return self.horizon > 0

    @property
    def adds_rewards(self) -> bool:
        """Whether a search adds the rewards on its way to the model's q."""
        return self.points and not self.survival

    def require_move_values(self, search: str) -> None:
        """For a search that chooses by the model's own q."""
        if self.of_states:
            raise UsageError(
                f"{search} chooses by the model's value of each move, but {self.name} values only "
                "the state. Use `policy`, `mcts tree=classic` or `expectimax depth=2`."
            )
