"""Packages that come with an extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from nsplan.errors import MissingExtraError


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into the command that installs the extra."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(extra, purpose) from error
