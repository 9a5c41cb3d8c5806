"""Beginning a run with the weights of a model."""

from chancezero.configs.schema import Config
from chancezero.errors import UsageError
from chancezero.learner.algorithm import make_algorithm
from chancezero.models import TrainedModel, open_model
from chancezero.rules import Variant
from chancezero.runs.sources import blaming_key, check_same, check_variant
from chancezero.tensor_files import Tensors


def starting_snapshot(config: Config) -> Tensors:
    """Of a trainer that has the weights of `start_from`, if there is one."""
    if (source := config.start_from) is None:
        return {}
    algorithm = make_algorithm(config)
    teacher = f", or learn from this one with teacher.agent=greedy teacher.model={source}"
    advice = f"Name another model{teacher * algorithm.takes_teacher}."
    with blaming_key("start_from"):
        model = open_model(source, config.game, config.net.name if config.net.imported else None)
        if not isinstance(model, TrainedModel):
            raise UsageError(f"{source} has no weights to start with. {advice}")
        check_variant(source, Variant(model.game, model.rules), config)
        if (found := algorithm.starting_point(model)) is None:
            raise UsageError(
                f"{source} is {model.traits.name}, which algorithm.name={config.algorithm.name} "
                f"does not train. {advice}"
            )
        check_same(source, "another shape", found[0], algorithm.shape(config))
    return found[1]
