"""Reads a PDDL domain."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from nsplan.pddl.model.actions import Action, variant_name
from nsplan.pddl.model.domain import TOTAL_COST, Domain, Rule
from nsplan.pddl.model.formulas import OBJECT, TRUE, Parameter, literals
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.syntax import Group, Node, Source, Word, show
from nsplan.pddl.model.temporal import DurativeAction
from nsplan.pddl.reading.costs import cost_counter, counter_name, mentions
from nsplan.pddl.reading.effects import EffectReader
from nsplan.pddl.reading.formula_reader import FormulaReader, parenthesized
from nsplan.pddl.reading.preference_reader import conditions_and_wishes, rules_and_preferences
from nsplan.pddl.reading.sections import UNSUPPORTED

MAX_TYPES = 2_000

_SECTIONS = (
    ":requirements",
    ":types",
    ":constants",
    ":predicates",
    ":functions",
    ":derived",
    ":constraints",
    ":durative-action",
    ":action",
)
_ACTION_KEYS = (":parameters", ":precondition", ":effect")
_DURATIVE_KEYS = (":parameters", ":duration", ":condition", ":effect")


class DomainReader(FormulaReader):
    """Reads one domain's text."""

    states_facts = False

    def __init__(self, source: Source, strict: bool = True) -> None:
        super().__init__(source, Domain("", {}, {}, {}, {}, {}), strict)
        self.undeclared: dict[str, int] = {}
        self.derived: set[str] = set()
        self.cost_name: str | None = None
        self.durative_actions: dict[str, DurativeAction] = {}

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
        self._find_cost_name(sections)
        nodes = sorted([*sections[":action"], *sections[":durative-action"]], key=lambda node: node.offset)
        actions = self._actions(nodes)
        self.use(replace(self.domain, actions=actions))  # A constraint may name them.
        constraints, preferences = rules_and_preferences(
            self, [node for section in sections[":constraints"] for node in section[1:]]
        )
        functions = FrozenDict(self.domain.functions)
        uses_cost = any(action.costs for action in actions.values()) and TOTAL_COST not in functions
        return replace(
            self.domain,
            constants=FrozenDict(self.object_types),
            functions=FrozenDict({**functions, TOTAL_COST: ()}) if uses_cost else functions,
            actions=FrozenDict(actions),
            strata=self._stratify(rules, sections[":derived"]),
            undeclared=FrozenDict(self.undeclared),
            source=self.source,
            durative_actions=FrozenDict(self.durative_actions),
            constraints=constraints,
            preferences=preferences,
        )

    def unknown_object(self, word: Word) -> str:
        name = self.objects.declare(word)
        self.undeclared[name] = word.offset
        return name

    def _find_cost_name(self, sections: dict[str, list[Group]]) -> None:
        """The one counter that actions increase is their cost, whatever its name."""
        nodes = [*sections[":action"], *sections[":derived"], *sections[":constraints"]]
        durative = sections[":durative-action"]
        counter = None if durative else cost_counter(nodes, self.predicates, self.functions)
        if counter is None:
            actions = [*sections[":action"], *durative]
            if TOTAL_COST not in self.domain.functions and any(mentions(a, [TOTAL_COST]) for a in actions):
                self.use(replace(self.domain, functions={**self.domain.functions, TOTAL_COST: ()}))
            return
        name = counter_name(counter)
        if name == TOTAL_COST:
            self.cost_name = name
            return
        declared = self.functions.find(name)
        if TOTAL_COST in self.domain.functions or self.domain.functions.get(declared or ""):
            return
        self.cost_name = name
        fault, reading = f"the cost of actions is called '{name}'", f"read as {TOTAL_COST}"
        if declared:  # Sound numeric PDDL, however strictly it is read.
            self.report(counter, f"{fault} ({reading})", "cost-name", "warning")
        else:
            self.tolerate(counter, fault, reading, "cost-name")
        others = FrozenDict({key: value for key, value in self.domain.functions.items() if key != declared})
        self.use(replace(self.domain, functions=others, cost_name=name))

    def _actions(self, nodes: list[Group]) -> dict[str, Action]:
        actions: dict[str, Action] = {}
        names = Names("action")
        definitions: Counter[str] = Counter()
        for node in nodes:
            name = self.name(node[1] if len(node) > 1 else node, "action")
            if first := names.find(name):
                self.tolerate(node, f"action '{name}' is defined twice", "a step may use either definition")
                while names.find(name):
                    definitions[first] += 1
                    name = variant_name(first, definitions[first] + 1)
            read = self._action if node.head == ":action" else self._durative_action
            actions[names.declare(name)] = read(name, node)
        return actions

    def _types(self, sections: list[Group]) -> FrozenDict[str, tuple[str, ...]]:
        parents: dict[str, dict[str, None]] = {}
        for section in sections:
            for node, above in self.typed_list(section[1:]):
                child = self.types.declare(self.name(node, "type"))
                known = parents.setdefault(child, {})
                for parent in above:
                    name = self.types.declare(self.name(parent, "type"))
                    if child == OBJECT:
                        if name == OBJECT:
                            continue
                        fault = f"'object' is the root type, but stands under '{name}'"
                        self.tolerate(node, fault, f"everything is read as a '{name}'", "type")
                    known[name] = None
                    parents.setdefault(name, {})
            if len(parents) > MAX_TYPES:
                raise self.source.error(section.offset, f"more types than the limit of {MAX_TYPES}")
        if not parents.get(OBJECT):
            parents.pop(OBJECT, None)
        return FrozenDict({name: tuple(above) or (OBJECT,) for name, above in parents.items()})

    def _signatures(self, sections: list[Group], kind: str) -> FrozenDict[str, tuple[Parameter, ...]]:
        signatures: dict[str, tuple[Parameter, ...]] = {}
        names = Names(kind)
        for node, result in (item for section in sections for item in self.typed_list(section[1:])):
            if kind == "function":
                node = parenthesized(node)
            if not isinstance(node, Group) or not node:
                self.report(node, f"expected ({kind} ?variable …), found {show(node)!r}")
                continue
            if result and show(result[0]).lower() != "number":
                self.refuse(node, "object fluents")
            name = "total-cost" if node.head == "total-cost" else names.declare(self.name(node[0], kind))
            parameters = self.parameters(node[1:], distinct=False)
            if [p.types for p in signatures.setdefault(name, parameters)] != [p.types for p in parameters]:
                fault = f"{kind} '{name}' is declared twice, with different arguments"
                self.tolerate(node, fault, "the last one counts")
                signatures[name] = parameters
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

    def _parts(self, node: Group, keys: tuple[str, ...]) -> dict[str, Node]:
        parts: dict[str, Node] = {}
        for index in range(2, len(node), 2):
            key = show(node[index]).lower()
            if key in UNSUPPORTED:
                self.refuse(node[index], UNSUPPORTED[key])
            elif key not in keys:
                self.report(node[index], Names("action part", keys).unknown(key))
            elif key in parts or index + 1 == len(node):
                self.report(node[index], f"{key} must stand once, with one value; join conditions with 'and'")
            else:
                parts[key] = node[index + 1]
        return parts

    def _durative_action(self, name: str, node: Group) -> Action:
        # Loaded late, so that a classical task does not pay for it.
        from nsplan.pddl.logic.compression import compress, excess_of
        from nsplan.pddl.reading.durative_reader import DurativeReader

        action = DurativeReader(self, self.derived).read(name, node, self._parts(node, _DURATIVE_KEYS))
        self.durative_actions[name] = action
        if excess := excess_of(action):
            raise self.source.error(node.offset, f"'{name}' has {excess}")
        return compress(action, self.domain, self.object_types)

    def _action(self, name: str, node: Group) -> Action:
        parts = self._parts(node, _ACTION_KEYS)
        parameters = self.parameters(parts.get(":parameters", ()))
        scope = self.extended({}, parameters, node)
        precondition, wishes = conditions_and_wishes(self, parts.get(":precondition", Group()), scope)
        effects = EffectReader(self, self.derived, self.cost_name)
        if ":effect" in parts:
            effects.read(parts[":effect"], scope, (), TRUE)
        return Action(name, parameters, precondition, effects.collected(), tuple(effects.costs), wishes)
