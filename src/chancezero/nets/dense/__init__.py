"""The `dense` net: leaky ReLU layers over the features. It is written like a user's."""

from chancezero.nets.architecture import Architecture


class DenseArchitecture(Architecture):
    body = "chancezero.nets.dense.module:LeakyLayers"

    def check(self) -> None:
        self.refuse_cells_and_arguments()
