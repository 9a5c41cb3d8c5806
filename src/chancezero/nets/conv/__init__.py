"""The `conv` net of the classic recipe: convolutions over a state's cells, a value and a policy."""

from chancezero.errors import UsageError
from chancezero.nets.architecture import Architecture


class ConvArchitecture(Architecture):
    module = "chancezero.nets.conv.module:Conv"
    of_states = True

    def check(self) -> None:
        self.refuse_cells_and_arguments()
        if not self.game.side:
            raise UsageError(
                f"{self.game.name} has no square of cells for net.name=conv. "
                "Use another net or recipe."
            )
        if self.config.quantiles:
            raise UsageError(
                "a conv net has no quantiles. Add net.quantiles=0, or use another net."
            )
        if self.config.horizon:
            raise UsageError("a conv net learns only points. Add net.horizon=null.")
