"""Reads a PDDL problem against its domain."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from nsplan.atom import Atom
from nsplan.pddl.model.domain import TOTAL_COST, Domain
from nsplan.pddl.model.formulas import TRUE, Formula
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.preferences import Preference, soft_goal
from nsplan.pddl.model.problem import Metric, Problem
from nsplan.pddl.model.syntax import FULL_WIDTH, FactRun, Group, Node, parse_span, show
from nsplan.pddl.model.temporal import TimedLiteral
from nsplan.pddl.reading.costs import counter_name, is_assignment, mentions, with_cost_as_fluent
from nsplan.pddl.reading.declarations import Scope
from nsplan.pddl.reading.effects import as_term
from nsplan.pddl.reading.formula_reader import FormulaReader, parenthesized
from nsplan.pddl.reading.preference_reader import conditions_and_wishes, rules_and_preferences
from nsplan.pddl.reading.sections import number

_SECTIONS = (":domain", ":requirements", ":objects", ":goal", ":constraints", ":metric", ":length", ":init")

# Given the objects that a problem declares, those that it may use besides, with their types.
FurtherObjects = Callable[[Mapping[str, str]], Mapping[str, str]]


class ProblemReader(FormulaReader):
    """Reads one problem's text."""

    takes_runs = True
    further_objects: FurtherObjects | None = None

    def read(self) -> Problem:
        """The problem, as far as it could be read; `findings` says whether it can be used."""
        self._shapes: dict[tuple[str, tuple[str | None, ...]], str] = {}
        name, define = self.definition("problem")
        sections = self.sections(define, _SECTIONS)
        for section in sections[":domain"]:
            if len(section) == 2 and show(section[1], FULL_WIDTH).lower() != self.domain.name.lower():
                message = f"the problem is for domain '{show(section[1])}', not '{self.domain.name}'"
                self.report(section, message, "domain-name", "warning")
        self._objects(sections[":objects"])
        self._settle_costs(sections)
        self._timed: dict[tuple[float, Atom], TimedLiteral] = {}
        init, values = self._init([node for section in sections[":init"] for node in section[1:]])
        for keyword in (":init", ":goal"):
            if not sections[keyword]:
                self.report(define, f"the problem has no ({keyword} …)")
        goal, soft_goals = self._goal(sections[":goal"])
        own, soft = rules_and_preferences(
            self, [n for section in sections[":constraints"] for n in section[1:]]
        )
        # Soft goals come first wherever they stood, as they do when the problem is written.
        preferences = sorted([*soft_goals, *soft], key=lambda preference: preference.goal is None)
        constraints = tuple(dict.fromkeys([*self.domain.constraints, *own]))
        metric = self._metric(sections[":metric"])
        return Problem(
            name,
            self.domain,
            self.object_types,
            init,
            goal,
            values,
            minimize_cost=bool(sections[":metric"])
            and metric is None
            and TOTAL_COST in self.domain.functions,
            warnings=tuple(finding for finding in self.findings if finding.severity == "warning"),
            source=self.source,
            constraints=constraints,
            timed_literals=tuple(self._timed[key] for key in sorted(self._timed)),
            metric=metric,
            preferences=(*self.domain.preferences, *preferences),
        )

    def _settle_costs(self, sections: dict[str, list[Group]]) -> None:
        """The cost counter stands apart from other numbers, unless the problem does more than minimize it."""
        self._cost_names = {TOTAL_COST, self.domain.cost_name} - self.domain.numeric_fluents
        metrics = [section for section in sections[":metric"] if not self._minimizes_cost(section)]
        readers = [*sections[":goal"], *sections[":constraints"], *metrics]
        if TOTAL_COST in self.domain.functions and any(mentions(node, self._cost_names) for node in readers):
            self.use(with_cost_as_fluent(self.domain))
            self._cost_names = set()
        costs = [cost for action in self.domain.actions.values() for cost in action.costs]
        self._cost_functions = {cost.predicate for cost in costs if isinstance(cost, Atom)} | self._cost_names

    def _is_cost(self, node: Node) -> bool:
        return counter_name(node) in self._cost_names

    def _minimizes_cost(self, section: Group) -> bool:
        return len(section) == 3 and show(section[1]).lower() == "minimize" and self._is_cost(section[2])

    def _metric(self, sections: list[Group]) -> Metric | None:
        """None stands for the sum of the costs, too."""
        if not sections:
            return None
        section = sections[0]
        for other in sections[1:]:
            if show(other, FULL_WIDTH).lower() != show(section, FULL_WIDTH).lower():
                self.report(other, "a problem has one :metric")
        if self._minimizes_cost(section):
            as_term(self, section[2])
            return None
        return self.metric(section)

    def _objects(self, sections: list[Group]) -> None:
        given = self.domain
        for name in self.domain.undeclared:
            self.objects.declare(name)
        for section in sections:
            self.declare_objects(section[1:])
        if self.further_objects:
            for name, kind in self.further_objects(self.object_types).items():
                self.object_types[self.objects.declare(name)] = kind
        self._adopt_types(given)
        for name, offset in self.domain.undeclared.items():
            if name in self.object_types:
                message = f"the domain uses '{name}', which only the problem declares; add it to :constants"
                self.findings.append(self.domain.source.finding(offset, message, "warning", "undeclared"))
            else:
                del self.objects.spellings[name.lower()]
                message = f"{self.objects.unknown(name)} (neither the domain nor the problem declares it)"
                self.findings.append(self.domain.source.finding(offset, message, kind="unknown-name"))

    def _adopt_types(self, given: Domain) -> None:
        """The problem may give a constant a further type, or make one object fit two parameters."""
        constants = FrozenDict(
            {name: self.object_types[name] or kind for name, kind in given.constants.items()}
        )
        if self.domain is given and constants == given.constants:
            return
        domain = replace(self.domain, constants=constants)
        if domain.durative_actions:
            from nsplan.pddl.logic.compression import compress

            steps = {name: compress(a, domain, constants) for name, a in domain.durative_actions.items()}
            domain = replace(domain, actions=FrozenDict({**domain.actions, **steps}))
        self.use(domain)

    def conditions(self, nodes: Sequence[Node], scope: Scope) -> list[Formula]:
        return [item if isinstance(item, Atom) else self.condition(item, scope) for item in self._open(nodes)]

    def _open(self, nodes: Sequence[Node]) -> Iterator[Atom | Node]:
        """The nodes with each run opened: a faultless fact comes as an atom, and all else as a node."""
        spelling, type_of = self.objects.spellings.get, self.object_types.get
        for node in nodes:
            if not isinstance(node, FactRun):
                yield node
                continue
            start = node.offset
            for text in node.split(")")[:-1]:
                head, *words = text.lower().replace("(", "").split() or [""]
                args = tuple([spelling(word, "") for word in words])
                end = start + len(text) + 1
                if predicate := self._accepted(head, *map(type_of, args)):
                    yield Atom(predicate, args)
                else:
                    yield parse_span(self.source, start, end)[0]
                start = end

    def _accepted(self, head: str, *types: str | None) -> str:
        """The basic predicate that takes objects of these types, or "" if there is none."""
        if (head, types) not in self._shapes:
            name = self.predicates.find(head) or ""
            signature = self.domain.predicates.get(name, ())
            fits = len(types) == len(signature) and all(
                kind and self.domain.fits(kind, wanted.types)
                for kind, wanted in zip(types, signature, strict=True)
            )
            self._shapes[head, types] = name if fits and name not in self.domain.derived else ""
        return self._shapes[head, types]

    def _init(self, nodes: list[Node]) -> tuple[frozenset[Atom], FrozenDict[Atom, float]]:
        true: set[Atom] = set()
        false: dict[Atom, Node] = {}
        values: dict[Atom, float] = {}
        derived = self.domain.derived
        for node in self._open(nodes):
            if isinstance(node, Atom):
                true.add(node)
                continue
            head = node.head if isinstance(node, Group) else ""
            if head in ("or", "oneof") and not self.predicates.find(head):
                self.refuse(node, "an uncertain initial state (conformant or contingent planning)")
            elif not isinstance(node, Group) or head not in ("=", "not", "and", "at"):
                true.add(self.atom(node, {}))
            elif head == "and":
                nodes += node[1:]
            elif head == "not":
                if self.has_parts(node, 1):
                    false[self.atom(node[1], {})] = node
            elif head == "=":
                self._value(node, values)
            elif len(node) == 3 and isinstance(node[2], Group) and number(node[1]) is not None:
                self._timed_literal(node, node[2])
            else:
                true.add(self.atom(node, {}))
            if derived and self.predicates.find(head) in derived:
                self.report(node, f"'{head}' is derived, so it cannot be listed in :init")
        for atom, node in false.items():
            if atom.predicate and atom in true:
                self.report(node, f"{atom} is listed as both true and false")
        if TOTAL_COST in self.domain.numeric_fluents:
            values.setdefault(Atom(TOTAL_COST), 0)
        return frozenset(true), FrozenDict(values)

    def _timed_literal(self, node: Group, change: Group) -> None:
        time = number(node[1]) or 0
        if time < 0:
            self.report(node[1], f"expected a time from 0 up, found {show(node[1])!r}")
        changes: dict[Atom, float] = {}
        if change.head == "and":
            for part in change[1:]:
                self._timed_literal(node, parenthesized(part))
        elif change.head == "=" or (change.head == "assign" and is_assignment(change, self.predicates)):
            self._value(change, changes)
        elif is_assignment(change, self.predicates):
            self.refuse(change, "a timed change of a number other than (at TIME (= F NUMBER))")
        elif change.head in ("when", "forall"):
            self.refuse(change, "a conditional or quantified timed literal")
        elif change.head != "not":
            changes[self.atom(change, {})] = True
        elif self.has_parts(change, 1):
            changes[self.atom(change[1], {})] = False
        for atom, value in changes.items():
            if atom.predicate in self.domain.derived:
                self.report(change, f"'{atom.predicate}' is derived, so it cannot be listed in :init")
            literal = TimedLiteral(time, atom, value)
            if self._timed.setdefault((time, atom), literal) != literal and atom.predicate:
                self.report(node, f"{atom} is given two values at time {show(node[1])}")

    def _value(self, node: Group, values: dict[Atom, float]) -> None:
        if not self.has_parts(node, 2):
            return
        is_cost = counter_name(node[1]) in self._cost_functions
        written = as_term(self, node[1]) if is_cost else parenthesized(node[1])
        if self._is_cost(written):
            if TOTAL_COST not in self.domain.functions:
                return
            term = Atom(TOTAL_COST)
        elif written.head and not self.functions.find(written.head):
            fault = self.functions.unknown(show(written[0]))
            self.tolerate(written[0], fault, "no action uses it, so its value is left out", "unknown-name")
            return
        else:
            term = self.atom(written, {}, function=True)
        value = number(node[2])
        if value is None:
            self.report(node[2], f"expected a number, found {show(node[2])!r}")
        elif value < 0 and term.predicate in self._cost_functions:
            self.report(node[2], f"expected a number from 0 up, found {show(node[2])!r}")
        elif values.setdefault(term, value) != value and term.predicate:
            self.report(node, f"{term} is given two values")

    def _goal(self, sections: list[Group]) -> tuple[Formula, list[Preference]]:
        conditions = [node for section in sections for node in section[1:]]
        goals = [conditions_and_wishes(self, node, {}) for node in conditions]
        if sections and len(goals) != 1:
            self.report(
                sections[-1], f":goal takes one condition, found {len(goals)}; join them with (and …)"
            )
        goal, wishes = goals[0] if goals else (TRUE, ())
        return goal, [soft_goal(*wish) for wish in wishes]
