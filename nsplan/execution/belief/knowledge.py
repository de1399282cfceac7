"""True, false or unknown: how far a condition is known to hold, and what it needs that has not been seen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product

from nsplan.analysis.structure.completion import Occupancy
from nsplan.budget import checkpoint
from nsplan.execution.belief.belief import Belief
from nsplan.pddl import And, Atom, Exists, Forall, Formula, Not, Or
from nsplan.pddl.model.formulas import bind, conjuncts, literals, normal_form, required_atoms

# Stands for an object that has not been seen. No real name starts so.
_UNSEEN = "*"


class Proof:
    """Whether a condition that holds in the belief would hold whatever the unseen parts are like.

    `unknown` has the facts that stood in the way, `remembered` those that it took from earlier looks, and
    `rests_on_absence` says that it took something to be false because it was not seen.
    """

    def __init__(self, belief: Belief, conditions: Iterable[Formula]) -> None:
        self._belief, self._state, self._domain = belief, belief.state, belief.domain
        self.unknown: list[Atom] = []
        self.remembered: list[Atom] = []
        self.rests_on_absence = False
        self._expanding: set[Formula] = set()
        self.holds = self._is_certain(normal_form(And(tuple(conditions))))

    @cached_property
    def _occupancy(self) -> Occupancy:
        return Occupancy(self._belief.facts.regularities, self._state.state())

    def _is_certain(self, formula: Formula) -> bool:
        checkpoint()
        match formula:
            case Atom(predicate) | Not(Atom(predicate)) if predicate in self._domain.derived:
                return self._state.holds(formula) and self._is_derived(formula)
            case Not(Atom(predicate) as atom) if predicate != "=":
                return self._state.holds(formula) and self._is_known_false(atom)
            case And(parts):
                return all(map(self._is_certain, parts))
            case Or(parts):
                return any(map(self._is_certain, sorted(parts, key=lambda part: isinstance(part, Not))))
            case Exists(variables, body):
                return any(
                    self._is_certain(bind(body, found))
                    for found in self._state.solutions(variables, body, {})
                )
            case Forall(variables, body):
                self.rests_on_absence = True
                unseen = self._belief.viewpoints.are_left
                choices = (
                    [*self._state.problem.objects_of(v.types), *[_UNSEEN + v.types[0]] * unseen]
                    for v in variables
                )
                names = [variable.name for variable in variables]
                return all(
                    self._is_certain(bind(body, dict(zip(names, row, strict=True))))
                    for row in product(*choices)
                )
            case Atom() if formula in self._belief.facts.remembered:
                self.remembered.append(formula)
        return self._state.holds(formula)

    def _is_derived(self, literal: Formula) -> bool:
        """By its definition. A recursive one is taken as the belief has it from the second round on."""
        ((atom, is_true),) = literals(literal)
        if (key := Atom(atom.predicate, ())) in self._expanding:
            return True
        rules = (
            rule for stratum in self._domain.strata for rule in stratum if rule.predicate == atom.predicate
        )
        bodies = [
            bind(r.body, {v.name: arg for v, arg in zip(r.parameters, atom.args, strict=True)}) for r in rules
        ]
        self._expanding.add(key)
        is_certain = self._is_certain(normal_form(Or(tuple(bodies)), is_true))
        self._expanding.remove(key)
        return is_certain

    def _is_known_false(self, atom: Atom) -> bool:
        facts, is_of_the_unseen = self._belief.facts, any(arg.startswith(_UNSEEN) for arg in atom.args)
        if not self._occupancy.admits(atom) or not (
            is_of_the_unseen or atom.predicate in self._domain.fluents
        ):
            return True
        if facts.was_looked_for(atom) and (facts.covered is not None or not is_of_the_unseen):
            self.rests_on_absence |= facts.covered is not None
            return True
        self.unknown.append(atom)
        return False

    @property
    def unseen_kinds(self) -> list[str]:
        return [arg[1:] for atom in self.unknown for arg in atom.args if arg.startswith(_UNSEEN)]


class Lacks:
    """What a goal plainly lacks, so that no planner need find out: an object of a kind, or where one is."""

    def __init__(self, belief: Belief) -> None:
        self._state, self._domain = belief.state, belief.domain
        now = replace(self._state.problem, init=self._state.state())
        groups = belief.facts.regularities.empty_groups(now)
        # For each object that is nowhere, the predicates that would say where it is.
        self._lost = {key[0]: set(invariant.positions) for invariant, key, _ in groups if len(key) == 1}

    def of(self, goal: Formula) -> list[str] | None:
        """The kinds of object to look for, which may be none; or None if nothing is plainly lacking."""
        match goal:
            case And(parts):
                found = [kinds for kinds in map(self.of, parts) if kinds is not None]
                return [kind for kinds in found for kind in kinds] if found else None
            case Or(parts) if parts:
                ways = [self.of(part) for part in parts]
                return None if None in ways else [kind for kinds in ways for kind in kinds or ()]
            case Atom(predicate) if not self._state.holds(goal):
                if lost := list(self._lost_in(goal)):
                    return [self._kind_of(name) for name in lost]
                return None if predicate in self._domain.fluents or predicate == "=" else []
            case Exists() if not self._has_candidates(goal):
                return self._scarce_kinds(goal)
        return None

    def feasible_part(self, goal: Formula) -> Formula:
        """What can be done meanwhile, such as to deliver the first of two mugs."""
        parts = [part if self.of(part) is None else self._with_one_fewer(part) for part in conjuncts(goal)]
        return And(tuple(part for part in parts if part is not None))

    def _with_one_fewer(self, part: Formula) -> Formula | None:
        if not isinstance(part, Exists):
            return None
        kinds = [variable.types for variable in part.variables]
        for variable in (v for v in reversed(part.variables) if kinds.count(v.types) > 1):
            rest = [
                c for c in conjuncts(part.body) if all(variable.name not in a.args for a, _ in literals(c))
            ]
            fewer = Exists(tuple(v for v in part.variables if v != variable), And(tuple(rest)))
            return fewer if self.of(fewer) is None else self._with_one_fewer(fewer)
        return None

    def _lost_in(self, atom: Atom) -> Iterator[str]:
        """Its objects that are nowhere, if nothing can bring it about without knowing where they are."""
        for name in atom.args:
            if places := self._lost.get(name):
                makers = (
                    action
                    for action in self._domain.actions.values()
                    if any(
                        add.predicate == atom.predicate for effect in action.effects for add in effect.adds
                    )
                )
                if all(
                    any(a.predicate in places for a in required_atoms(maker.precondition)) for maker in makers
                ):
                    yield name

    def _has_candidates(self, goal: Exists) -> bool:
        fixed = [
            part
            for part in conjuncts(goal.body)
            if not any(a.predicate in self._domain.fluents for a, _ in literals(part))
        ]
        wanted = [atom for atom in required_atoms(goal.body) if atom.predicate not in self._domain.derived]
        return any(
            not any(
                next(self._lost_in(atom.bind(found)), None)
                for atom in wanted
                if atom.predicate in self._domain.fluents
            )
            for found in self._state.solutions(goal.variables, And(tuple(fixed)), {})
        )

    def _scarce_kinds(self, goal: Exists) -> list[str]:
        """Those of the variables that nothing fits; or else of all, as there are then too few."""
        kinds, empty = [], []
        for variable in goal.variables:
            own = [atom for atom in required_atoms(goal.body) if set(atom.args) & {variable.name}]
            alone = [a for a in own if all(arg[0] != "?" or arg == variable.name for arg in a.args)]
            traits = [a for a in alone if a.predicate not in self._domain.fluents and a.predicate != "="]
            # As in (mug ?x) and (is-a ?x mug).
            names = [next((arg for arg in a.args if arg != variable.name), a.predicate) for a in traits]
            kinds.append(names[0] if names else variable.types[0])
            if not self._has_candidates(Exists((variable,), And(tuple(alone)))):
                empty.append(kinds[-1])
        return empty or [kind for kind in dict.fromkeys(kinds) if kinds.count(kind) > 1] or kinds

    def _kind_of(self, name: str) -> str:
        """Its type; or, where that has subtypes or there are none, what its name says."""
        kind = self._state.problem.objects[name]
        is_general = kind not in self._domain.types or any(
            kind in above for above in self._domain.types.values()
        )
        return (name.rstrip("0123456789-_") or kind) if is_general else kind
