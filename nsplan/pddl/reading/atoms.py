"""Reads atoms against a domain's declarations, and checks their types."""

from __future__ import annotations

from nsplan.atom import Atom
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import Parameter, type_text
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.syntax import Group, Node, Source, Word, counted, show
from nsplan.pddl.reading.declarations import MAX_VARIABLES, DeclarationReader, Scope
from nsplan.pddl.reading.sections import UNSUPPORTED

# An object or variable, and its types.
Term = tuple[str, tuple[str, ...]]


class AtomReader(DeclarationReader):
    """Reads atoms and terms, and checks their names, arities and types."""

    states_facts = True

    def __init__(self, source: Source, domain: Domain, strict: bool = True) -> None:
        super().__init__(source, domain, strict)
        self._tolerated: set[tuple[object, ...]] = set()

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
        terms: list[Term],
    ) -> None:
        if len(terms) != len(signature):
            form = " ".join([atom.predicate, *map(str, signature)])
            count = counted(len(signature), "argument")
            self.report(
                node, f"'{atom.predicate}' takes {count}, as in ({form}); found {len(terms)}", "arity"
            )
            return
        misfits = [i for i, term in enumerate(terms) if not self._fits(term, signature[i].types)]
        if not misfits:
            return
        shape = (atom.predicate, *(types for _, types in terms))
        if shape in self._tolerated:
            return
        swapped = not self.strict and self._fit_in_another_order(terms, signature)
        for index in misfits:
            term, types = terms[index]
            fault = (
                f"argument {index + 1} of '{atom.predicate}' must be of type "
                f"{type_text(signature[index].types)}, but '{term}' is of type {type_text(types)}"
            )
            if swapped:
                fault += "; are the arguments swapped?"
            if self.strict or (swapped and self.states_facts):
                self.report(node[index + 1], fault, "type")
            else:
                self.tolerate(node[index + 1], fault, "read as it is, here and in like places", "type")
                self._tolerated.add(shape)

    def _fits(self, term: Term, wanted: tuple[str, ...]) -> bool:
        name, types = term
        if not types or not wanted or self.domain.fits(types[0], wanted):
            return True
        # A variable may be wider than the predicate asks, as long as some object could be both.
        return name[0] == "?" and any(
            not above.isdisjoint(types) and not above.isdisjoint(wanted)
            for above in self.domain.ancestors.values()
        )

    def _fit_in_another_order(self, terms: list[Term], signature: tuple[Parameter, ...]) -> bool:
        count = len(terms)
        if not 1 < count <= MAX_VARIABLES:
            return False
        import networkx as nx

        graph: nx.Graph[int] = nx.empty_graph(2 * count)
        for index, term in enumerate(terms):
            places = [place for place, wanted in enumerate(signature) if self._fits(term, wanted.types)]
            graph.add_edges_from((index, count + place) for place in places)
        return len(nx.bipartite.maximum_matching(graph, range(count))) == len(graph)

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
