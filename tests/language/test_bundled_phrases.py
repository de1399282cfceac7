"""What a bundled domain or world itself says is read with no model."""

import pytest

from nsplan.domains import bundled, open_domain
from nsplan.language.exact.reader import read_exactly
from nsplan.language.phrasing import filled
from nsplan.language.task import make_task
from nsplan.language.vocabulary import Vocabulary
from nsplan.pddl import Atom
from nsplan.pddl.model.formulas import conjuncts
from nsplan.worlds import Kitchen
from nsplan.worlds.kitchen import TASKS


@pytest.mark.parametrize("name", bundled())
def test_each_phrase_is_read_as_its_predicate(name):
    folder = open_domain(name)
    domain, roles = folder.domain, Vocabulary(folder).regularities.roles
    for predicate, phrases in folder.predicate_phrases.items():
        objects = {}
        for place, parameter in enumerate(domain.predicates[predicate]):
            kinds = (kind for kind in domain.types if roles.fits(predicate, [*[None] * place, (kind,)]))
            objects[f"x{place}"] = next(kinds, parameter.types[0])
        fact = Atom(predicate, tuple(objects))
        for phrase in phrases:
            words = f"Goal: {filled(phrase, fact.args)}."
            reading = read_exactly(make_task(words, None, folder, objects, []))
            assert not reading.unread and fact in reading.draft.goal, words


@pytest.mark.parametrize("task", TASKS)
def test_each_request_of_the_kitchen_is_read_as_its_goal(task):
    for world in {world.request: world for world in (Kitchen(task, seed) for seed in range(100))}.values():
        problem = world.problem
        reading = read_exactly(make_task(world.request, None, world.domain, problem.objects, problem.init))
        assert reading.is_whole and tuple(reading.draft.goal) == conjuncts(problem.goal), world.request
