import numpy as np
import pytest

from chancezero.errors import RunError
from chancezero.large_arrays import packed
from chancezero.learner.ntuple import TableLearner
from chancezero.ntuple.config import NtupleConfig
from chancezero.rules import Variant


def test_a_table_with_a_weight_that_is_not_finite_cannot_be_saved() -> None:
    config = NtupleConfig(patterns="pairs", stages=[])
    learner = TableLearner(Variant("2048-2x2"), config, 0.5, 1, np.random.SeedSequence(1))
    piece = learner.read_weights(0).copy()
    piece[-1] = np.inf
    learner.write_packed("weights", 0, packed(piece))
    with pytest.raises(RunError, match=r"diverged.*lower ntuple\.learning_rate"):
        learner.packed_sizes("weights")  # as a checkpoint begins
    with pytest.raises(RunError, match=r"diverged.*lower ntuple\.learning_rate"):
        learner.read_weights(0)  # and a model
