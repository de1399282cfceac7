"""The edits that make a domain agree with what was tried."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from nsplan.learning.edits import Edit, edited, effect_literals, lifted_atoms
from nsplan.learning.trials import Trial
from nsplan.pddl import Action, Atom, Domain, Formula, Not
from nsplan.pddl.model.formulas import conjuncts


def successes(action: Action, trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.step.name == action.name and trial.after is not None]


def shown_edits(domain: Domain, trials: Sequence[Trial]) -> list[Edit]:
    """What the steps that worked show: preconditions that they did without, and their true effects."""
    edits: list[Edit] = []
    for action in domain.actions.values():
        worked = successes(action, trials)
        for condition in conjuncts(action.precondition):
            if not all(trial.held(condition) for trial in worked):
                edits.append(Edit("remove", "precondition", action.name, condition))
        # Taking a wrong effect away may uncover a missing one.
        edits += _surplus_effects(action, worked)
        edits += _missing_effects(edited(domain, edits), action, worked)
    return edits


def _fits(literal: Formula, action: Action, trial: Trial) -> bool:
    """Whether the trial allows for this effect. What is both deleted and added stays true."""
    atom = literal.part if isinstance(literal, Not) else literal
    assert isinstance(atom, Atom) and trial.after is not None
    fact = atom.bind(trial.binding)
    if literal == atom:
        return fact in trial.after
    adds = [add for effect in action.effects for add in effect.adds if add != atom]
    return fact not in trial.after or any(add.bind(trial.binding) == fact for add in adds)


def _surplus_effects(action: Action, worked: list[Trial]) -> Iterator[Edit]:
    literals = effect_literals(action)
    for literal in literals:
        is_overruled = isinstance(literal, Not) and literal.part in literals
        if not is_overruled and not all(_fits(literal, action, trial) for trial in worked):
            yield Edit("remove", "effect", action.name, literal)


def _missing_effects(domain: Domain, action: Action, worked: list[Trial]) -> Iterator[Edit]:
    for trial in worked:
        predicted, after = trial.predicted(domain), trial.after
        assert predicted is not None and after is not None
        for fact in sorted(predicted ^ after):
            atoms = [atom for atom in lifted_atoms(domain, action) if atom.bind(trial.binding) == fact]
            for literal in (atom if fact in after else Not(atom) for atom in atoms):
                if all(_fits(literal, action, other) for other in worked):
                    yield (edit := Edit("add", "effect", action.name, literal))
                    domain = edited(domain, [edit])
                    break


def suspects(domain: Domain, trials: Sequence[Trial]) -> list[list[Edit]]:
    """For each precondition that must be missing, what it may be, the likeliest first.

    A suspect was false at a failure and true at every success. Failures share one wherever they can.
    """
    groups: list[list[Edit]] = []
    for trial in trials:
        action = domain.actions[trial.step.name]
        if trial.after is not None or not trial.held(action.precondition):
            continue
        worked = successes(action, trials)
        found = [
            Edit("add", "precondition", action.name, literal)
            for literal in _conditions(domain, action)
            if not trial.held(literal) and all(other.held(literal) for other in worked)
        ]
        for group in groups:
            if shared := [edit for edit in group if edit in found]:
                group[:] = shared
                break
        else:
            groups += [found] if found else []
    return groups


def _conditions(domain: Domain, action: Action) -> list[Formula]:
    """An action mostly needs what it deletes, and seldom what it adds, or a fact with a repeated argument."""
    effects = effect_literals(action)
    atoms = sorted(
        lifted_atoms(domain, action),
        key=lambda atom: (Not(atom) not in effects, atom in effects, len(set(atom.args)) < len(atom.args)),
    )
    pairs = combinations(action.parameters, 2)
    equalities = [Atom("=", (one.name, other.name)) for one, other in pairs if one.types == other.types]
    return [*atoms, *map(Not, atoms), *map(Not, equalities)]
