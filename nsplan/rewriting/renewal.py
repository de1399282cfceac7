"""A problem whose plans also end by renewing what they use up, as by a charge or a refill."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from nsplan.pddl import Atom, Domain, Effect, Problem
from nsplan.pddl.model.formulas import conjunction
from nsplan.rewriting.editor import Editor, also
from nsplan.rewriting.rewrite import Rewrite

# For each number, what uses it up: "decrease" or "increase". Any other change renews it.
Spent = Mapping[Atom, str]


def renewable(domain: Domain, spent: Spent) -> Spent:
    """Those that some action renews."""
    changes = {(c.term.predicate, c.operator) for effect in domain.effects for c in effect.assignments}
    return {
        term: use
        for term, use in spent.items()
        if any(function == term.predicate and operator != use for function, operator in changes)
    }


def with_renewal(problem: Problem, spent: Spent) -> Rewrite:
    """The last step to change each of these numbers must be one that renews it."""
    editor, domain, goals = Editor(problem), problem.domain, list[Atom]()
    for function, use in dict.fromkeys((term.predicate, use) for term, use in spent.items()):
        mark = editor.declare("renewed", domain.functions[function]).predicate
        goals += [Atom(mark, t.args) for t in spent if (t.predicate, spent[t]) == (function, use)]
        for name, action in domain.actions.items():
            marking = []
            for effect in action.effects:
                for change in (c for c in effect.assignments if c.term.predicate == function):
                    atoms = (Atom(mark, change.term.args),)
                    adds, deletes = ((), atoms) if change.operator == use else (atoms, ())
                    marking.append(Effect(adds, deletes, effect.condition, effect.variables))
            if name in domain.durative_actions:
                editor.change(name, also(), also(*marking))
            else:
                editor.change(name, also(*marking))
    return Rewrite(problem, replace(editor.problem(), goal=conjunction([problem.goal, *goals])))
