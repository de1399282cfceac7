"""One sample while it is being written: choosing tokens, obeying the grammar, knowing when to stop."""

from __future__ import annotations

import codecs
import math
import random
import time

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from nsplan.errors import InputError, ModelTimeoutError
from nsplan.models.local.prompt import Prompt
from nsplan.models.local.vocabulary import Vocabulary
from nsplan.models.protocol import Request, Sample, Token


class Completion:
    """The `index`th sample of a request. It has its own random stream, so a batch does not disturb it."""

    def __init__(
        self,
        request: Request,
        prompt: Prompt,
        vocabulary: Vocabulary,
        matcher: LLMatcher | None,
        *,
        index: int,
        limit: int,
        start: float,
    ) -> None:
        self.request, self.prompt, self.vocabulary, self.limit = request, prompt, vocabulary, limit
        self.matcher = matcher.deep_copy() if matcher else None
        self.deadline = math.inf if request.timeout is None else start + request.timeout
        self.random = random.Random(None if request.seed is None else f"{request.seed}/{index}")
        self.draw = self.random.random()
        self.tokens: list[int] = []
        self.pieces: list[str] = []
        self.logprobs: list[float] = []
        self.text = ""
        self.ended = self.cut_off = False
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")

    @property
    def unscored(self) -> int:
        """How many forced tokens still lack a log-probability that was asked for."""
        return len(self.tokens) - len(self.logprobs) if self.request.logprobs else 0

    @property
    def done(self) -> bool:
        return self.ended and not self.unscored

    def check_time(self) -> None:
        if not self.done and time.monotonic() >= self.deadline:
            raise ModelTimeoutError(
                f"The local model did not answer within {self.request.timeout:g} s. "
                "Allow more time, or use a smaller model."
            )

    def advance(self, logits: NDArray[np.float32]) -> None:
        """Take a row of logits for each unscored token, then one from which to choose the next token."""
        if not self.ended:
            token = self._choose(logits[-1])
            if token in self.vocabulary.ends:
                self.ended = True
            else:
                self._append(token)
        for row in logits[: self.unscored]:
            shifted = row - row.max()
            self.logprobs.append(
                float(shifted[self.tokens[len(self.logprobs)]] - np.log(np.exp(shifted).sum()))
            )

    def skip_forced(self) -> None:
        """Append the tokens over which the grammar leaves no choice."""
        while self.matcher and not self.ended and (forced := self.matcher.compute_ff_tokens()):
            for token in forced:
                if not self.ended:
                    self._append(token)

    def sample(self) -> Sample:
        tokens, rest = [], self.text
        for piece, logprob in zip(self.pieces, self.logprobs, strict=False):
            if rest:  # a stop string may begin inside a token
                tokens.append(Token(rest[: len(piece)], logprob))
                rest = rest[len(piece) :]
        return Sample(self.text, tuple(tokens) if self.request.logprobs else None, self.cut_off)

    def _choose(self, logits: NDArray[np.float32]) -> int:
        if self.matcher:
            allowed = np.frombuffer(bytearray(self.matcher.compute_logit_bias()), np.uint8)
            if self.matcher.is_error():
                raise _dead_end(self.matcher)
            allowed[list(self.vocabulary.ends)] = int(self.matcher.is_accepting())
            logits = np.where(allowed[: len(logits)], logits, -np.inf)
        if not self.request.temperature:
            return int(logits.argmax())
        chances = np.exp((logits - logits.max()).astype(np.float64) / self.request.temperature)
        chances /= chances.sum()
        top_p = 1.0 if self.request.top_p is None else self.request.top_p
        # Tokens below this floor cannot be in the nucleus, and sorting them is the slow part.
        candidates = np.flatnonzero(chances > (1 - top_p) / (2 * len(chances)))
        if top_p < 1:
            ranked = candidates[np.argsort(-chances[candidates], kind="stable")]
            candidates = ranked[: np.searchsorted(chances[ranked].cumsum(), top_p) + 1]
        total = chances[candidates].cumsum()
        return int(candidates[np.searchsorted(total, total[-1] * self.draw)])

    def _append(self, token: int) -> None:
        if self.matcher and not self.matcher.consume_token(token):
            raise _dead_end(self.matcher)
        self.tokens.append(token)
        self.draw = self.random.random()  # for forced tokens too, so that a seed means the same on both paths
        self.pieces.append(self._utf8.decode(self.vocabulary.spell(token)))
        self.text += self.pieces[-1]
        if stops := [self.text.index(stop) for stop in self.request.stop if stop and stop in self.text]:
            self.text, self.ended = self.text[: min(stops)], True
        elif self.matcher and self.matcher.is_stopped():
            self.ended = True
        elif len(self.tokens) >= self.limit:
            self.ended = self.cut_off = True


def _dead_end(matcher: LLMatcher) -> InputError:
    reason = matcher.get_error().partition("\n")[0]  # the rest is the parser's state
    return InputError(f"The grammar matches nothing or is too complex ({reason}). Simplify it.")
