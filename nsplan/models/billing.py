"""Charges each call of a model to the running meters, once, however many wrappers it goes through."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from nsplan.events import Meter, Usage, charge, charged_to


@dataclass
class Bill:
    """The prompt and output tokens of each call that has reported some."""

    tokens: list[tuple[int, int]] = field(default_factory=list)


@contextmanager
def billing(calls: int = 1) -> Iterator[Bill]:
    """Around calls of a model. What a wrapped model charges inside stands, and the bill adds only the rest.

    Until they end they count as unreported, since an episode that is stopped does not wait for them.
    """
    bill, inner, deposit = Bill(), Meter(), _paid(calls, 0, 0, calls)
    charge(deposit)
    try:
        with charged_to([inner], only=True):
            yield bill
    except BaseException:
        calls = inner.usage.calls or calls  # A wrapper knows how far the batch got.
        raise
    finally:
        charge(inner.usage + _beyond(inner.usage, calls, bill) - deposit)


def replayed(prompt_tokens: int = 0, output_tokens: int = 0) -> Usage:
    """A call that went to a recording."""
    return Usage(1, prompt_tokens, output_tokens, int(not (prompt_tokens or output_tokens)))


def _beyond(charged: Usage, calls: int, bill: Bill) -> Usage:
    reported = [tokens for tokens in bill.tokens if any(tokens)]
    further = max(0, calls - charged.calls)
    # A user's model may give None for a count that it lacks.
    prompt = max(0, sum(int(count or 0) for count, _ in reported) - charged.prompt_tokens)
    output = max(0, sum(int(count or 0) for _, count in reported) - charged.output_tokens)
    return _paid(further, prompt, output, min(further, calls - len(reported)))


def _paid(calls: int, prompt: int, output: int, unreported: int) -> Usage:
    return Usage(calls, prompt, output, unreported, calls, prompt, output)
