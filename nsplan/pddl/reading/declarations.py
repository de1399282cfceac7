"""Reads typed lists of objects and variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from nsplan.pddl.model.domain import TYPE_JOINER, Domain
from nsplan.pddl.model.formulas import OBJECT, Parameter
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import MAX_NAME_LENGTH, Names
from nsplan.pddl.model.syntax import FULL_WIDTH, Group, Node, Source, Word, show
from nsplan.pddl.reading.sections import SectionReader

# Variables in scope, by their lower-case names.
Scope = Mapping[str, Parameter]

MAX_VARIABLES = 100
MAX_UNDECLARED_TYPES = 100
# Up to one slip in four letters.
_NEAR_MISS = 0.75


class DeclarationReader(SectionReader):
    """Reads typed lists, and keeps the names declared so far."""

    def __init__(self, source: Source, domain: Domain, strict: bool = True) -> None:
        super().__init__(source, strict)
        self._undeclared_types: set[str] = set()
        self._near_misses: set[str] = set()
        self._common_subtypes = 0
        self.object_types = dict(domain.constants)
        self.objects = Names("object", domain.constants)
        self.use(domain)

    def use(self, domain: Domain) -> None:
        self.domain = domain
        self.types = Names("type", [OBJECT, *domain.types])
        self.predicates = Names("predicate", domain.predicates)
        self.functions = Names("function", domain.functions)

    def typed_list(self, nodes: Sequence[Node]) -> Iterator[tuple[Node, Sequence[Node]]]:
        """Each item of `a b - t c - (either u v) d` with its type names, if it has any."""
        waiting: list[Node] = []
        rest = iter(nodes)
        for node in rest:
            if not isinstance(node, Word) or node[0] != "-":
                waiting.append(node)
                continue
            kind: Node | None
            if node == "-":
                kind = next(rest, None)
            else:
                kind = Word(node[1:])
                kind.offset = node.offset + 1
            types: Sequence[Node] = ()
            if isinstance(kind, Word):
                types = [kind]
            elif kind and kind.head == "either" and len(kind) > 1:
                types = kind[1:]
            else:
                self.report(node, "expected a type after '-'")
            yield from ((item, types) for item in waiting)
            waiting = []
        yield from ((item, ()) for item in waiting)

    def type_names(self, nodes: Sequence[Node]) -> tuple[str, ...]:
        """The declared types; one that is an error is left out, and then fits everywhere."""
        found = [self.types.find(show(node, FULL_WIDTH)) or self._undeclared_type(node) for node in nodes]
        return tuple(name for name in found if name) if nodes else (OBJECT,)

    def _undeclared_type(self, node: Node) -> str | None:
        members = [self.types.find(part) for part in show(node, FULL_WIDTH).lower().split(TYPE_JOINER)]
        if all(members):  # A printed problem may be read with the domain's own file.
            return self._common_subtype(node, [member for member in members if member])
        fault = self.types.unknown(show(node))
        is_full = len(self._undeclared_types) == MAX_UNDECLARED_TYPES
        if self.strict or not isinstance(node, Word) or is_full or self._is_near_miss(node.lower()):
            self.report(node, fault, "unknown-name")
            return None
        self.tolerate(node, fault, "read as a type of its own", "unknown-name")
        name = self.types.declare(self.name(node, "type"))
        self._undeclared_types.add(name.lower())
        self.domain = replace(self.domain, types=FrozenDict({**self.domain.types, name: (OBJECT,)}))
        return name

    def _is_near_miss(self, name: str) -> bool:
        """Read as a type of its own, a slip would hide its objects from each action and `forall`."""
        from difflib import get_close_matches

        if name not in self._near_misses and len(self._near_misses) < MAX_UNDECLARED_TYPES:
            declared = self.types.spellings.keys() - self._undeclared_types
            is_shuffled = sorted(name) in map(sorted, declared)
            if not is_shuffled and not get_close_matches(name[:MAX_NAME_LENGTH], declared, 1, _NEAR_MISS):
                return False
            self._near_misses.add(name)
        return True

    def _common_subtype(self, node: Node, kinds: Sequence[str]) -> str:
        """The type of an object that is of all these types. It is added to the domain if need be."""
        members = {part for kind in kinds for part in self._members(kind)}
        lowest: list[str] = []
        for kind in sorted(members):
            if not any(self.domain.fits(other, [kind]) for other in lowest):
                lowest = [*(other for other in lowest if not self.domain.fits(kind, [other])), kind]
        if name := self.types.find(TYPE_JOINER.join(lowest)):
            return name
        self._common_subtypes += 1
        if self._common_subtypes > MAX_UNDECLARED_TYPES:
            raise self.source.error(
                node.offset, f"more mixes of types than the limit of {MAX_UNDECLARED_TYPES}"
            )
        name = self.types.declare(TYPE_JOINER.join(lowest))
        self.domain = replace(self.domain, types=FrozenDict({**self.domain.types, name: tuple(lowest)}))
        return name

    def _members(self, kind: str) -> Sequence[str]:
        parents = self.domain.types.get(kind, ())
        return parents if kind == TYPE_JOINER.join(parents) else [kind]

    def declare_objects(self, nodes: Sequence[Node]) -> None:
        previous: Sequence[Node] | None = None
        types: tuple[str, ...] = ()
        for node, type_nodes in self.typed_list(nodes):
            if type_nodes is not previous:
                previous, types = type_nodes, self.type_names(type_nodes)
                if len(types) > 1:
                    self.report(type_nodes[0], "an object has one type; 'either' is for parameters")
            name = self.objects.declare(self.name(node, "object"))
            kind = types[0] if types else ""
            earlier = self.object_types.setdefault(name, kind)
            if kind and earlier and earlier != kind and not self.domain.fits(earlier, types):
                if not self.domain.fits(kind, [earlier]):
                    fault = f"object '{name}' is declared as both {earlier} and {kind}"
                    self.tolerate(node, fault, "it is of both types", "type")
                    kind = self._common_subtype(node, [earlier, kind])
                self.object_types[name] = kind

    def parameters(self, nodes: Node | Sequence[Node], distinct: bool = True) -> tuple[Parameter, ...]:
        if isinstance(nodes, Word):
            self.report(nodes, f"expected variables in parentheses, found {show(nodes)!r}")
            return ()
        parameters: list[Parameter] = []
        places: dict[str, int] = {}
        for node, types in self.typed_list(nodes):
            name = show(node, FULL_WIDTH)
            fault = f"expected a variable such as ?x, found {show(node)!r}"
            if name[0] == "?":
                self.check_spelling(node, name[1:], fault)
            else:
                self.report(node, fault)
            if distinct and (earlier := places.get(name.lower())) is not None:
                self.tolerate(node, f"variable {name} is listed twice", "the last one counts")
                parameters[earlier] = parameters[earlier]._replace(name=f"{name}--unused-{earlier + 1}")
            places[name.lower()] = len(parameters)
            parameters.append(Parameter(str(name), self.type_names(types)))
        return tuple(parameters)

    def extended(self, scope: Scope, variables: Sequence[Parameter], node: Node) -> Scope:
        if len(scope) + len(variables) > MAX_VARIABLES:
            raise self.source.error(node.offset, f"more variables in scope than the limit of {MAX_VARIABLES}")
        return {**scope, **{variable.name.lower(): variable for variable in variables}}

    def flattened(
        self, forall: Group, scope: Scope, outer: tuple[Parameter, ...]
    ) -> tuple[tuple[Parameter, ...], Scope]:
        """`outer` with the variables of a `forall`, renamed so that none hides another; and their scope."""
        own = self.parameters(forall[1])
        self.extended(scope, own, forall)
        inner = dict(scope)
        for variable in own:
            key = variable.name.lower()
            taken = {*inner, *(v.name.lower() for v in (*inner.values(), *outer))}
            while variable.name.lower() in taken:
                variable = variable._replace(name=f"{variable.name}_")
            inner[key] = variable
            outer += (variable,)
        return outer, inner
