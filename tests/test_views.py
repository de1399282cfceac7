import base64
import re
from dataclasses import replace

import nsplan
from nsplan.models import Scripted
from nsplan.planners import MCTS
from nsplan.worlds import SymbolicWorld

EVIL = "<img src=x onerror=alert(1)>"
PROBLEM = "(define (problem p) (:domain blocksworld) (:objects a b - block) (:init {}) (:goal (on b a)))"


def test_users_and_models_text_stays_text():
    result = nsplan.plan(
        f"Put b on a {EVIL}.", "a is on b.", domain="blocksworld", model=lambda _: PROBLEM.format("(on a b)")
    )
    world = nsplan.Skills(
        dict.fromkeys(result.problem.domain.actions, lambda *_: nsplan.Outcome(False, EVIL))
    )
    values = [
        result,
        result.formulation,
        replace(result.problem, name=EVIL),
        nsplan.execute(result.problem, world, max_steps=1),
        nsplan.ZeroShotPlan(EVIL, "no-fit", warnings=(EVIL,)),
        nsplan.Verdict(False, EVIL),
        nsplan.check(replace(result.problem, warnings=(nsplan.Finding("warning", EVIL),))),
    ]
    for value in values:
        assert "&lt;img src=x" in value._repr_html_() and EVIL not in value._repr_html_()


def test_sentences_stand_beside_facts_and_repairs_are_differences():
    drafts = ["(on a b) (on-table a) (on-table b)", "(on a b) (on-table b)"]
    model = Scripted([PROBLEM.format(facts) for facts in drafts])
    html = nsplan.plan(
        "Put b on a.", "a is on b. b is on the table.", domain="blocksworld", model=model, strategy="whole"
    )._repr_html_()
    rows = [re.sub("<.*?>", " ", row) for row in html.split("<tr>")]
    assert any("a is on b." in row and "(on a b)" in row for row in rows)
    assert any("- (on-table a)" in row for row in rows)


def test_the_sampled_graph_is_drawn():
    problem = nsplan.parse(
        nsplan.domains.open_domain("blocksworld").domain,
        PROBLEM.format("(on-table a) (on-table b) (clear a) (clear b) (arm-empty)"),
    )
    result = nsplan.solve(problem, MCTS(Scripted(["(pick-up a)", "(pick-up b) (stack b a)"]), 2))
    svg = base64.b64decode(re.search(r'base64,(.*?)"', result._repr_html_())[1]).decode()
    assert (svg.count("<circle"), svg.count("<line"), svg.count("#2a2")) == (4, 3, 2)


def test_a_huge_result_shows_a_bounded_page():
    problem = nsplan.generators.generate("blocksworld", 400).problem
    episode = nsplan.execute(problem, SymbolicWorld(problem, reports="changes"))
    assert len(episode.steps) > 1000 and episode._repr_html_().count("<tr>") < 250
