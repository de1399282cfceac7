"""What reading a domain and reading a problem share: declarations, conditions and type checks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from nsplan.errors import Finding, PDDLError, UnsupportedError
from nsplan.pddl.formulas import (
    OBJECT,
    TRUE,
    And,
    Atom,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Parameter,
    type_text,
)
from nsplan.pddl.names import Names
from nsplan.pddl.syntax import Group, Node, Source, Word, parse_nodes, show
from nsplan.pddl.values import Domain

# Variables in scope, by their lower-case names.
Scope = Mapping[str, Parameter]

MAX_VARIABLES = 100

_NAME = re.compile(r"\w[\w\-.+@/*'#$%&~^!]*")
_NUMBER = re.compile(r"-?(\d{1,18}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?")

UNSUPPORTED = {
    ":durative-action": "temporal PDDL (durative actions)",
    ":process": "temporal PDDL (processes)",
    ":event": "temporal PDDL (events)",
    ":constraints": "trajectory constraints",
    ":task": "hierarchical planning (HDDL)",
    ":method": "hierarchical planning (HDDL)",
    ":htn": "hierarchical planning (HDDL)",
    ":goal-reward": "probabilistic PDDL (rewards)",
    "preference": "preferences",
    "probabilistic": "probabilistic effects",
    "oneof": "non-deterministic (probabilistic) effects",
    **dict.fromkeys(["<", ">", "<=", ">="], "numeric conditions"),
    **dict.fromkeys(["assign", "increase", "decrease", "scale-up", "scale-down"], "numeric fluents"),
}


def number(node: Node) -> float | None:
    if not isinstance(node, Word) or not _NUMBER.fullmatch(node):
        return None
    return int(node) if node.lstrip("-").isdigit() else float(node)


def raise_errors(findings: Sequence[Finding]) -> None:
    """Raise if any finding is an error. A refused feature comes alone: it causes the other errors."""
    if refused := [finding for finding in findings if finding.kind == "unsupported"]:
        raise UnsupportedError(refused)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise PDDLError(errors)


class Reader:
    """Reads against a domain's declarations, and collects findings instead of stopping at the first."""

    takes_runs = False

    def __init__(self, source: Source, domain: Domain) -> None:
        self.source = source
        self.findings: list[Finding] = []
        self.object_types = dict(domain.constants)
        self.objects = Names("object", domain.constants)
        self.use(domain)

    def use(self, domain: Domain) -> None:
        self.domain = domain
        self.types = Names("type", [OBJECT, *domain.types])
        self.predicates = Names("predicate", domain.predicates)
        self.functions = Names("function", domain.functions)

    def report(
        self, node: Node, message: str, kind: str = "syntax", severity: Literal["error", "warning"] = "error"
    ) -> None:
        self.findings.append(self.source.finding(node.offset, message, severity, kind))

    def refuse(self, node: Node, feature: str) -> None:
        message = f"{feature}: not supported, as nsplan reads classical PDDL only (found {show(node, 40)})"
        self.report(node, message, "unsupported")

    def definition(self, expected: str) -> tuple[str, Group]:
        """The name in `(define (<expected> name) …)`, and the whole definition."""
        top = parse_nodes(self.source, self.takes_runs)
        if not top:
            raise self.source.error(0, f"the {expected} is empty")
        define = next((node for node in top if isinstance(node, Group) and node.head == "define"), None)
        if define is None:
            raise self.source.error(
                top[0].offset, f"expected (define ({expected} NAME) …), found {show(top[0])!r}"
            )
        header = define[1] if len(define) > 1 else define
        if not isinstance(header, Group) or header.head != expected or len(header) != 2:
            other = isinstance(header, Group) and header.head in {"domain", "problem"} - {expected}
            hint = "; are the domain and problem files swapped?" if other else ""
            raise self.source.error(header.offset, f"expected ({expected} NAME), found {show(header)}{hint}")
        # A title or a code fence around the definition is harmless; a stray section is not.
        for node in top:
            if node is not define and isinstance(node, Group) and node.offset > define.offset:
                self.report(node, f"{show(node, 30)} stands outside (define …); is there a ')' too many?")
        return self.name(header[1], expected), define

    def sections(self, define: Group, known: Sequence[str]) -> dict[str, list[Group]]:
        found: dict[str, list[Group]] = {keyword: [] for keyword in known}
        keywords = Names("section", known)
        for node in define[2:]:
            if not isinstance(node, Group) or not node.head:
                self.report(node, f"expected a section such as ({known[-1]} …), found {show(node)!r}")
            elif node.head in found:
                found[node.head].append(node)
            elif node.head in UNSUPPORTED:
                self.refuse(node, UNSUPPORTED[node.head])
            else:
                self.report(node, keywords.unknown(node.head))
        return found

    def name(self, node: Node, kind: str) -> str:
        if not isinstance(node, Word) or not _NAME.fullmatch(node):
            self.report(node, f"{show(node)!r} is not a valid {kind} name; use letters, digits, '-' and '_'")
        return str(node) if isinstance(node, Word) else show(node)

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
        """The declared types; an unknown one is reported, and then fits everywhere."""
        found = [self.types.find(show(node, 1000)) for node in nodes]
        for node, name in zip(nodes, found, strict=True):
            if name is None:
                self.report(node, self.types.unknown(show(node)), "unknown-name")
        return tuple(name for name in found if name) if nodes else (OBJECT,)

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
                    self.report(node, f"object '{name}' is declared as both {earlier} and {kind}", "type")
                self.object_types[name] = kind

    def parameters(self, nodes: Node | Sequence[Node], distinct: bool = True) -> tuple[Parameter, ...]:
        if isinstance(nodes, Word):
            self.report(nodes, f"expected variables in parentheses, found {show(nodes)!r}")
            return ()
        parameters, seen = [], set()
        for node, types in self.typed_list(nodes):
            name = show(node, 1000)
            if name[0] != "?" or not _NAME.fullmatch(name, 1):
                self.report(node, f"expected a variable such as ?x, found {show(node)!r}")
            elif distinct and name.lower() in seen:
                self.report(node, f"variable {name} is listed twice")
            seen.add(name.lower())
            parameters.append(Parameter(str(name), self.type_names(types)))
        return tuple(parameters)

    def extended(self, scope: Scope, variables: Sequence[Parameter], node: Node) -> Scope:
        if len(scope) + len(variables) > MAX_VARIABLES:
            raise self.source.error(node.offset, f"more variables in scope than the limit of {MAX_VARIABLES}")
        return {**scope, **{variable.name.lower(): variable for variable in variables}}

    def conditions(self, nodes: Sequence[Node], scope: Scope) -> list[Formula]:
        return [self.condition(node, scope) for node in nodes]

    def condition(self, node: Node, scope: Scope) -> Formula:
        if isinstance(node, Word):
            self.report(node, f"expected a condition in parentheses, found {show(node)!r}")
            return TRUE
        head, rest = node.head, node[1:]
        if not node:
            return TRUE
        if head in ("and", "or"):
            return (And if head == "and" else Or)(tuple(self.conditions(rest, scope)))
        if head == "not":
            return Not(self.condition(rest[0], scope)) if self.has_parts(node, 1) else TRUE
        if head == "imply":
            if not self.has_parts(node, 2):
                return TRUE
            return Or((Not(self.condition(rest[0], scope)), self.condition(rest[1], scope)))
        if head in ("exists", "forall"):
            if not self.has_parts(node, 2):
                return TRUE
            variables = self.parameters(rest[0])
            body = self.condition(rest[1], self.extended(scope, variables, node))
            return (Exists if head == "exists" else Forall)(variables, body)
        if head == "=":
            if any(isinstance(part, Group) for part in rest):
                self.refuse(node, "numeric conditions")
            elif self.has_parts(node, 2):
                return Atom("=", tuple([self.term(part, scope)[0] for part in rest]))
            return TRUE
        return self.atom(node, scope)

    def has_parts(self, node: Group, count: int) -> bool:
        if len(node) != count + 1:
            self.report(node, f"'{node.head}' takes {count} part{'s' * (count > 1)}, found {len(node) - 1}")
        return len(node) == count + 1

    def atom(self, node: Node, scope: Scope, function: bool = False) -> Atom:
        names, signatures = (
            (self.functions, self.domain.functions) if function else (self.predicates, self.domain.predicates)
        )
        if not isinstance(node, Group) or not node or not isinstance(node[0], Word):
            self.report(node, f"expected ({names.kind} argument …), found {show(node)!r}")
            return Atom("")
        name = names.find(node[0])
        if name is None and node.head in UNSUPPORTED:
            self.refuse(node, UNSUPPORTED[node.head])
            return Atom("")
        if name is None:
            self.report(node[0], names.unknown(node[0]), "unknown-name")
            if any(isinstance(part, Group) for part in node):
                return Atom("")
        terms = [self.term(part, scope) for part in node[1:]]
        atom = Atom(name or "", tuple([term for term, _ in terms]))
        if name is not None:
            self._check_arguments(node, atom, signatures[name], terms)
        return atom

    def _check_arguments(
        self,
        node: Group,
        atom: Atom,
        signature: tuple[Parameter, ...],
        terms: list[tuple[str, tuple[str, ...]]],
    ) -> None:
        if len(terms) != len(signature):
            form = " ".join([atom.predicate, *map(str, signature)])
            count = f"{len(signature)} argument{'s' * (len(signature) != 1)}"
            self.report(
                node, f"'{atom.predicate}' takes {count}, as in ({form}); found {len(terms)}", "arity"
            )
            return
        ancestors = self.domain.ancestors
        for index, (term, types) in enumerate(terms):
            wanted = signature[index].types
            if not types or not wanted or not ancestors[types[0]].isdisjoint(wanted):
                continue
            # A variable may be wider than the predicate asks, as long as some object could be both.
            if term[0] == "?" and any(
                not above.isdisjoint(types) and not above.isdisjoint(wanted) for above in ancestors.values()
            ):
                continue
            self.report(
                node[index + 1],
                f"argument {index + 1} of '{atom.predicate}' must be of type {type_text(wanted)}, "
                f"but '{term}' is of type {type_text(types)}",
                "type",
            )

    def term(self, node: Node, scope: Scope) -> tuple[str, tuple[str, ...]]:
        """The term's declared spelling and its types; no types if they are unknown."""
        if isinstance(node, Group):
            self.report(node, f"expected an object or a variable, found {show(node)}; is a ')' missing?")
            return "_", ()
        if name := self.objects.find(node):
            kind = self.object_types.get(name)
            return name, (kind,) if kind else ()
        if node[0] != "?":
            return self.unknown_object(node), ()
        if variable := scope.get(node.lower()):
            return variable
        self.report(node, Names("variable", [v.name for v in scope.values()]).unknown(node), "unknown-name")
        return str(node), ()

    def unknown_object(self, word: Word) -> str:
        self.report(word, self.objects.unknown(word), "unknown-name")
        return str(word)
