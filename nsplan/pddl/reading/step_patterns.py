"""Reads `(at-most-steps N STEP ...)` against a domain's actions."""

from __future__ import annotations

from nsplan.pddl.model.actions import Action, written_name
from nsplan.pddl.model.constraints import Constraint, RuleKind
from nsplan.pddl.model.formulas import type_text
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.step_patterns import USING, StepPattern
from nsplan.pddl.model.syntax import Group, Node, Word, counted, show
from nsplan.pddl.reading.atoms import AtomReader, Term
from nsplan.pddl.reading.declarations import Scope
from nsplan.pddl.reading.sections import number

# More than any other number may have, and fewer than Python refuses to convert.
_MAX_DIGITS = 600
_STEP_FORMS = f"(action term …) or ({USING} object)"


class StepPatternReader(AtomReader):
    """A step of the wrong type is an error even in lenient reading, as its rule would forbid nothing."""

    def step_limit(self, node: Group, scope: Scope) -> Constraint | None:
        if len(node) < 3:
            form = f"({RuleKind.AT_MOST_STEPS} N STEP …), where a STEP is {_STEP_FORMS}"
            self.report(node, f"expected {form}; found {show(node)}")
            return None
        written = node[1]
        is_plain = isinstance(written, Word) and written.isdecimal() and len(written) <= _MAX_DIGITS
        limit = int(str(written)) if is_plain else number(written)
        if limit is None or limit < 0 or limit % 1 != 0:
            self.report(written, f"the number of steps is a whole number from 0, not {show(written)!r}")
            return None
        patterns = [pattern for part in node[2:] if (pattern := self._pattern(part, scope))]
        if len(patterns) < len(node) - 2:
            return None
        return Constraint(RuleKind.AT_MOST_STEPS, (), steps=tuple(dict.fromkeys(patterns)), limit=int(limit))

    def _pattern(self, node: Node, scope: Scope) -> StepPattern | None:
        if not isinstance(node, Group) or not node or not isinstance(node[0], Word):
            self.report(node, f"expected a step, {_STEP_FORMS}; found {show(node)!r}")
            return None
        actions = self.domain.definitions.get(node.head, ())
        if not actions and node.head != USING:
            self.report(node[0], Names("action", self.domain.actions).unknown(node[0]), "unknown-name")
            return None
        terms = [self._step_term(part, scope) for part in node[1:]]
        names = tuple(name for name, _ in terms)
        if not actions:
            if len(terms) == 1:
                return StepPattern(None, names)
            self.report(
                node, f"'{USING}' takes 1 argument, as in ({USING} object); found {len(terms)}", "arity"
            )
            return None
        faults = [fault for action in actions if (fault := self._misfit(action, terms))]
        if len(faults) < len(actions):
            return StepPattern(written_name(actions[0].name), names)
        self.report(node, *faults[0])
        return None

    def _step_term(self, node: Node, scope: Scope) -> Term:
        if isinstance(node, Group) or node[0] != "?" or node.lower() in scope:
            return self.term(node, scope)
        # A `forall` may have renamed its variable to this very name.
        name, bound = node.lower(), {variable.name.lower() for variable in scope.values()}
        while name in bound:
            name += "-any"
        return name, ()

    def _misfit(self, action: Action, terms: list[Term]) -> tuple[str, str] | None:
        """Why no step of the action has these terms, and the kind of that finding."""
        name, parameters = written_name(action.name), action.parameters
        if len(terms) != len(parameters):
            form, count = " ".join([name, *map(str, parameters)]), counted(len(parameters), "argument")
            return f"'{name}' takes {count}, as in ({form}); found {len(terms)}", "arity"
        for place, (term, parameter) in enumerate(zip(terms, parameters, strict=True), 1):
            if not self._fits(term, parameter.types):
                wanted = f"argument {place} of '{name}' must be of type {type_text(parameter.types)}"
                return f"{wanted}, but '{term[0]}' is of type {type_text(term[1])}", "type"
        return None
