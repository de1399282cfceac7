"""What a model can do, which decides how it is asked."""

from __future__ import annotations

from dataclasses import dataclass

from nsplan.models.protocol import Model

# Below this many parameters, the models tried could not write a whole problem.
_SMALL = 5_000_000_000


@dataclass(frozen=True)
class Abilities:
    """A model may declare these as its `abilities`. One that does not is taken for a capable one.

    `grammars` says that a request's grammar is enforced. `parameters` is the model's size, if known.
    """

    grammars: bool = False
    parameters: int | None = None

    @property
    def is_small(self) -> bool:
        return self.parameters is not None and self.parameters < _SMALL


def abilities_of(model: Model) -> Abilities:
    return getattr(model, "abilities", None) or Abilities()
