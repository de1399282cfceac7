"""Reads a PDDL domain."""

from __future__ import annotations

from dataclasses import replace

from nsplan.pddl.formulas import OBJECT, TRUE, And, Atom, Formula, Parameter, literals
from nsplan.pddl.names import Names
from nsplan.pddl.reading import Reader, Scope, number
from nsplan.pddl.syntax import Group, Node, Source, Word, show
from nsplan.pddl.values import Action, Domain, Effect, FrozenDict, Rule

MAX_TYPES = 2_000

_SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":derived", ":action")
_ACTION_KEYS = (":parameters", ":precondition", ":effect")


class DomainReader(Reader):
    def __init__(self, source: Source) -> None:
        super().__init__(source, Domain("", {}, {}, {}, {}, {}))
        self.undeclared: dict[str, int] = {}
        self.derived: set[str] = set()

    def read(self) -> Domain:
        """The domain, as far as it could be read; `findings` says whether it can be used."""
        name, define = self.definition("domain")
        sections = self.sections(define, _SECTIONS)
        self.use(replace(self.domain, name=name, types=self._types(sections[":types"])))
        for section in sections[":constants"]:
            self.declare_objects(section[1:])
        predicates = self._signatures(sections[":predicates"], "predicate")
        functions = self._signatures(sections[":functions"], "function")
        self.use(replace(self.domain, predicates=predicates, functions=functions))
        rules = [rule for node in sections[":derived"] if (rule := self._rule(node))]
        self.derived = {rule.predicate for rule in rules}
        actions, action_names = {}, Names("action")
        for node in sections[":action"]:
            action = self._action(node)
            if action_names.find(action.name):
                self.report(node, f"action '{action.name}' is defined twice")
            actions[action_names.declare(action.name)] = action
        uses_cost = any(action.costs for action in actions.values()) and not self.functions.find("total-cost")
        return replace(
            self.domain,
            constants=FrozenDict(self.object_types),
            functions=FrozenDict({**functions, "total-cost": ()}) if uses_cost else functions,
            actions=FrozenDict(actions),
            strata=self._stratify(rules, sections[":derived"]),
            undeclared=FrozenDict(self.undeclared),
            source=self.source,
        )

    def unknown_object(self, word: Word) -> str:
        name = self.objects.declare(word)
        self.undeclared[name] = word.offset
        return name

    def _types(self, sections: list[Group]) -> FrozenDict[str, tuple[str, ...]]:
        parents: dict[str, dict[str, None]] = {}
        for section in sections:
            for node, above in self.typed_list(section[1:]):
                known = parents.setdefault(self.types.declare(self.name(node, "type")), {})
                for parent in above:
                    name = self.types.declare(self.name(parent, "type"))
                    known[name] = None
                    parents.setdefault(name, {})
            if len(parents) > MAX_TYPES:
                raise self.source.error(section.offset, f"more types than the limit of {MAX_TYPES}")
        parents.pop(OBJECT, None)
        return FrozenDict({name: tuple(above) or (OBJECT,) for name, above in parents.items()})

    def _signatures(self, sections: list[Group], kind: str) -> FrozenDict[str, tuple[Parameter, ...]]:
        signatures: dict[str, tuple[Parameter, ...]] = {}
        names = Names(kind)
        for node, result in (item for section in sections for item in self.typed_list(section[1:])):
            if not isinstance(node, Group) or not node:
                self.report(node, f"expected ({kind} ?variable …), found {show(node)!r}")
                continue
            if result and show(result[0]).lower() != "number":
                self.refuse(node, "object fluents")
            name = "total-cost" if node.head == "total-cost" else names.declare(self.name(node[0], kind))
            parameters = self.parameters(node[1:], distinct=False)
            if [p.types for p in signatures.setdefault(name, parameters)] != [p.types for p in parameters]:
                self.report(node, f"{kind} '{name}' is declared twice, with different arguments")
        return FrozenDict(signatures)

    def _rule(self, node: Group) -> Rule | None:
        if not self.has_parts(node, 2):
            return None
        head = node[1]
        name = self.predicates.find(head.head) if isinstance(head, Group) else None
        if name is None:
            self.report(
                head, self.predicates.unknown(show(head[0] if isinstance(head, Group) and head else head))
            )
            return None
        assert isinstance(head, Group)
        parameters = self.parameters(head[1:])
        if len(parameters) != len(self.domain.predicates[name]):
            self.report(head, f"'{name}' takes {len(self.domain.predicates[name])} arguments", "arity")
        return Rule(name, parameters, self.condition(node[2], self.extended({}, parameters, node)))

    def _stratify(self, rules: list[Rule], nodes: list[Group]) -> tuple[tuple[Rule, ...], ...]:
        if not rules:
            return ()
        import networkx as nx

        uses = [
            (atom.predicate, rule.predicate, positive)
            for rule in rules
            for atom, positive in literals(rule.body)
            if atom.predicate in self.derived
        ]
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(sorted(self.derived))
        graph.add_edges_from(use[:2] for use in uses)
        condensed = nx.condensation(graph)
        component = condensed.graph["mapping"]
        for used, user, positive in uses:
            if not positive and component[used] == component[user]:
                self.report(nodes[0], f"derived predicate '{user}' depends on its own negation")
        strata: dict[int, list[Rule]] = {index: [] for index in nx.topological_sort(condensed)}
        for rule in rules:
            strata[component[rule.predicate]].append(rule)
        return tuple(map(tuple, strata.values()))

    def _action(self, node: Group) -> Action:
        name = self.name(node[1] if len(node) > 1 else node, "action")
        parts: dict[str, Node] = {}
        for index in range(2, len(node), 2):
            key = show(node[index]).lower()
            if key not in _ACTION_KEYS:
                self.report(node[index], Names("action part", _ACTION_KEYS).unknown(key))
            elif key in parts or index + 1 == len(node):
                self.report(node[index], f"{key} must stand once, with one value; join conditions with 'and'")
            else:
                parts[key] = node[index + 1]
        parameters = self.parameters(parts.get(":parameters", ()))
        scope = self.extended({}, parameters, node)
        precondition = self.condition(parts[":precondition"], scope) if ":precondition" in parts else TRUE
        effects = _Effects(self)
        if ":effect" in parts:
            effects.read(parts[":effect"], scope, (), TRUE)
        return Action(name, parameters, precondition, effects.collected(), tuple(effects.costs))


class _Effects:
    """Flattens one action's nested `forall` and `when` into a list of effects."""

    def __init__(self, reader: DomainReader) -> None:
        self.reader = reader
        self.costs: list[float | Atom] = []
        self.changes: dict[tuple[tuple[Parameter, ...], Formula], tuple[list[Atom], list[Atom]]] = {}

    def collected(self) -> tuple[Effect, ...]:
        return tuple(
            Effect(tuple(adds), tuple(deletes), condition, variables)
            for (variables, condition), (adds, deletes) in self.changes.items()
        )

    def read(self, node: Node, scope: Scope, variables: tuple[Parameter, ...], condition: Formula) -> None:
        reader = self.reader
        if isinstance(node, Word):
            reader.report(node, f"expected an effect in parentheses, found {show(node)!r}")
        elif node.head == "and" or not node:
            for part in node[1:]:
                self.read(part, scope, variables, condition)
        elif node.head == "forall":
            if reader.has_parts(node, 2):
                inner = dict(scope)
                own = reader.parameters(node[1])
                reader.extended(scope, own, node)
                for variable in own:
                    # Flattening would let this variable capture an outer one of the same name.
                    key = variable.name.lower()
                    taken = {v.name.lower() for v in (*inner.values(), *variables)}
                    while variable.name.lower() in taken:
                        variable = variable._replace(name=f"{variable.name}_")
                    inner[key] = variable
                    variables += (variable,)
                self.read(node[2], inner, variables, condition)
        elif node.head == "when":
            if reader.has_parts(node, 2):
                further = reader.condition(node[1], scope)
                self.read(
                    node[2], scope, variables, further if condition == TRUE else And((condition, further))
                )
        elif node.head == "increase" and len(node) == 3 and show(node[1]).lower() == "(total-cost)":
            self._cost(node, scope, conditional=bool(variables) or condition != TRUE)
        elif node.head in ("or", "exists", "imply", "="):
            reader.report(node, f"'{node.head}' cannot be an effect")
        elif node.head != "not" or reader.has_parts(node, 1):
            deleted = node.head == "not"
            atom = reader.atom(node[1] if deleted else node, scope)
            if atom.predicate in reader.derived:
                reader.report(node, f"'{atom.predicate}' is derived, so no action may change it")
            self.changes.setdefault((variables, condition), ([], []))[deleted].append(atom)

    def _cost(self, node: Group, scope: Scope, conditional: bool) -> None:
        amount = node[2]
        if conditional:
            self.reader.refuse(node, "numeric fluents (a cost under 'when' or 'forall')")
        elif isinstance(amount, Group) and amount.head in ("+", "-", "*", "/", "total-cost"):
            self.reader.refuse(node, "numeric expressions")
        elif isinstance(amount, Group):
            self.costs.append(self.reader.atom(amount, scope, function=True))
        elif (value := number(amount)) is None or value < 0:
            self.reader.report(amount, f"a cost is a function or a number from 0 up, not {show(amount)!r}")
        else:
            self.costs.append(value)
