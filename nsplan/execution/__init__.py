"""Plan to action: one loop, with one belief, one gate and one judge."""

from nsplan.execution.record.ending import Ending

__all__ = ["Ending"]
