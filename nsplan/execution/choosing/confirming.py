"""Shows a person the reading and the plan before anything moves, and takes the answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nsplan.domains import DomainFolder
from nsplan.execution.record.ending import Ending
from nsplan.execution.record.episode import Episode
from nsplan.execution.robot.waiting import settled
from nsplan.explaining.wording import Wording
from nsplan.language.formulation import Formulation
from nsplan.pddl import Formula, Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import conjuncts
from nsplan.understanding.answers import NO, short_answer

Confirm = Callable[[str], object]

_SEARCH = "I must search, and will then go on to the goal without asking again. To begin with, I plan to:"
_MAX_CORRECTIONS = 5
_MAX_STEPS_SHOWN = 50


def proposal(
    folder: DomainFolder,
    goal: Formula,
    rules: Sequence[Constraint],
    steps: Sequence[Step],
    formulation: Formulation | None,
    is_search: bool,
) -> str:
    wording = Wording(folder)
    lines = ["I understand that:", *(f"- {wording.requirement(part)}" for part in (*conjuncts(goal), *rules))]
    lines += [f"- {wording.objective(aim)}" for aim in (formulation.objective_origins if formulation else ())]
    warnings = (*formulation.warnings, *formulation.doubts_about(steps).values()) if formulation else ()
    lines += [f"Mind: {warning.message}" for warning in warnings]
    lines += [
        _SEARCH if is_search else "I plan to:",
        *(f"{n}. {wording.step(step)}" for n, step in enumerate(steps[:_MAX_STEPS_SHOWN], 1)),
    ]
    if len(steps) > _MAX_STEPS_SHOWN:
        lines.append(f"and {len(steps) - _MAX_STEPS_SHOWN} more steps")
    return "\n".join([*lines, "Go ahead? Say yes, no, or what to change: "])


def with_corrections(run: Callable[[str, Confirm], Episode], request: str, confirm: Confirm) -> Episode:
    """Run the request; and, for each answer that is neither yes nor no, the request as corrected.

    Among several orders such an answer only declines, since a new start would drop the others.
    """
    answers: list[object] = []

    def remembering(text: str) -> object:
        answers.append(settled(confirm(text)))
        return answers[-1]

    episode = run(request, remembering)
    for _ in range(_MAX_CORRECTIONS):
        if episode.status != Ending.DECLINED or episode.orders:
            break
        if short_answer(correction := answers[-1]) in ("", NO):
            break
        request = f"{request}\n\nCorrection: {correction}"
        episode = run(request, remembering)
        if episode.status == Ending.NOT_UNDERSTOOD and not episode.orders:
            # It may be a whole request. That reading too is shown before anything moves.
            episode = run(request := str(correction), remembering)
    return episode
