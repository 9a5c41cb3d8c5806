"""What an evaluation needs to know of a model that may be a table."""

from dataclasses import replace

from chancezero.errors import UsageError
from chancezero.exact.model import ExactModel
from chancezero.hardware import free_memory
from chancezero.models import Model
from chancezero.ntuple.config import TablePlay
from chancezero.ntuple.model import TableModel
from chancezero.wording import spell_bytes


def played_as(model: Model, play: TablePlay) -> TableModel:
    if not isinstance(model, TableModel):
        raise UsageError(
            f"ntuple.downgrade_from is for an n-tuple table, not {model.traits.name}. Leave it out."
        )
    return replace(model, downgrade_from=play.downgrade_from)


def room_to_share(model: Model) -> int:
    """The bytes of the one copy that a node's tasks share. Raises UsageError if it has no room."""
    if isinstance(model, ExactModel):
        return model.solution().entries.nbytes  # solving it took more
    needed = model.weights.nbytes if isinstance(model, TableModel) else 0
    if needed > (free := free_memory()):
        raise UsageError(
            f"the table takes {spell_bytes(needed)} of memory, and {spell_bytes(free)} is free. "
            "End other programs, or use a smaller table."
        )
    return needed
