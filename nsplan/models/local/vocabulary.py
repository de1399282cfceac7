"""The bytes of each token, and grammars over them."""

from __future__ import annotations

import json
from collections.abc import Mapping

from llguidance import LLMatcher, LLTokenizer

from nsplan.errors import InputError
from nsplan.models.local.description import Description
from nsplan.models.protocol import Request


class Vocabulary:
    """A tokenizer as llguidance sees it. Any token in `ends` closes a reply."""

    def __init__(self, description: Description, special_tokens: Mapping[int, str]) -> None:
        self.ends, self.hidden = frozenset(description.ends), special_tokens
        self.table = LLTokenizer(
            description.tokenizer, description.vocabulary_size, eos_token=description.ends[0]
        )

    def spell(self, token: int) -> bytes:
        return b"" if token in self.hidden else self.table.decode_bytes([token])

    def matcher(self, request: Request) -> LLMatcher | None:
        """What enforces the request's grammar or schema, if it has one."""
        if request.grammar is not None:
            kind, grammar = "grammar", LLMatcher.grammar_from_regex(request.grammar)
        elif request.schema is not None:
            # Fixed spacing is forced, not sampled, and leaves no room for endless white space.
            kind, grammar = (
                "schema",
                LLMatcher.grammar_from_json_schema(
                    dict(request.schema),
                    defaults={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "},
                ),
            )
        else:
            return None
        if any(name in grammar.replace("\\", "") for name in self.hidden.values()):
            # llguidance would turn forced text that spells a special token into that token.
            inner = json.loads(grammar)["grammars"][0] | {"name": "inner"}
            outer = {"lark_grammar": '%llguidance {"no_forcing": true}\nstart: @inner'}
            grammar = json.dumps({"grammars": [outer, inner]})
        matcher = LLMatcher(self.table, grammar, log_level=0)
        if matcher.is_error():
            raise InputError(f"The {kind} cannot be enforced: {matcher.get_error()}")
        return matcher
