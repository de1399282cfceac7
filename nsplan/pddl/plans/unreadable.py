"""The error for a text that is no plan."""

from nsplan.errors import InputError


class UnreadablePlanError(InputError):
    """A text that was meant as a plan, but has no step or a line that cannot be read."""
