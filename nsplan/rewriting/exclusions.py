"""A problem in which some steps cannot be taken: those that are banned, vetoed or refused as infeasible."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from nsplan.pddl import And, Atom, Feature, Forall, Formula, Not, Or, Problem, Step
from nsplan.pddl.model.domain import Rule
from nsplan.pddl.model.formulas import objects_in
from nsplan.rewriting.editor import Editor
from nsplan.rewriting.rewrite import Rewrite, unchanged


class Exclusion(NamedTuple):
    """The step is ruled out where all `causes` hold; or, given a `state`, in just that one.

    An empty argument stands for any object.
    """

    step: Step
    causes: tuple[Formula, ...] = ()
    state: frozenset[Atom] | None = None


def excluding(problem: Problem, exclusions: Iterable[Exclusion]) -> Rewrite:
    """A static fact marks each step, and its action's precondition denies the mark with its causes."""
    if not (exclusions := list(exclusions)):
        return unchanged(problem)
    editor = Editor(problem)
    # For each action, a predicate for each choice of its parameters and of causes.
    marks: defaultdict[str, dict[tuple[tuple[int, ...], tuple[Formula, ...]], Atom]] = defaultdict(dict)
    for (name, args), causes, state in exclusions:
        places = tuple(place for place, arg in enumerate(args) if arg)
        key = places, causes if state is None else _exactly(editor, state)
        if key not in marks[name]:
            parameters = problem.domain.actions[name].parameters
            marks[name][key] = editor.declare("excluded", tuple(parameters[place] for place in places))
            editor.mention(objects_in(And(key[1])))
        editor.facts.add(Atom(marks[name][key].predicate, tuple(filter(None, args))))
    for name, own in marks.items():
        editor.require(name, *(Not(mark) for (_, causes), mark in own.items() if not causes))
        _forbid(editor, name, [And((mark, *causes)) for (_, causes), mark in own.items() if causes])
    # A guard also keeps its step from starting at the instant when one of its facts changes.
    is_guarded = any(causes for own in marks.values() for _, causes in own)
    loss = "no feasible plan was found" if is_guarded and Feature.TIME in problem.features else ""
    return Rewrite(problem, editor.problem(), loss=loss)


def _forbid(editor: Editor, action: str, cases: list[And]) -> None:
    problem = editor.original
    if not cases or problem.features - {Feature.CONSTRAINTS}:
        editor.require(action, *map(Not, cases))
        return
    # Classical planners multiply disjunctions out, which a derived predicate spares them.
    parameters = problem.domain.actions[action].parameters
    refused = editor.declare("refused", parameters)
    editor.strata.append(tuple(Rule(refused.predicate, parameters, case) for case in cases))
    editor.require(action, Not(refused))


def _exactly(editor: Editor, state: frozenset[Atom]) -> tuple[Formula, ...]:
    """Conditions that hold in this state and no other: its changing facts, and that there are no more."""
    problem, domain = editor.original, editor.original.domain
    timed = {atom.predicate for _, atom, value in problem.timed_literals if isinstance(value, bool)}
    changing = (domain.fluents - domain.derived) | timed
    present = sorted(atom for atom in state if atom.predicate in changing)
    conditions: list[Formula] = [*present]
    for predicate in sorted(changing):
        parameters = tuple(
            parameter._replace(name=f"?{editor.prefix}{position}")
            for position, parameter in enumerate(domain.predicates[predicate])
        )
        atom = Atom(predicate, tuple(parameter.name for parameter in parameters))
        if parameters:
            listed = editor.declare("listed", parameters)
            editor.facts.update(
                Atom(listed.predicate, fact.args) for fact in present if fact.predicate == predicate
            )
            conditions.append(Forall(parameters, Or((Not(atom), listed))))
        elif atom not in state:
            conditions.append(Not(atom))
    return tuple(conditions)
